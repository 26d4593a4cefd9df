"""Which tools a step's words point to, and how tools are shown within the prompt budget."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from runner.compiler.stated import marked, unmarked
from runner.compiler.words import kin_of, stem, terms_of, words_of
from runner.workflow import ToolSpec
from runner.workflow.kinds import Kind
from runner.workflow.wording import shorten

READING_VERBS = frozenset(
    map(stem, "get fetch find list look lookup load read retrieve search pull check see".split())  # noqa: SIM905
)
_SIGNS = {r"\S+@": "email", "#": "channel", "https?:": "url", r"\S*/": "path file"}
_A_DAY = re.compile(r"\b(?:today|yesterday|tomorrow|last night|day before)\b", re.IGNORECASE)
_VAGUE_VERBS = ("make", "put", "give", "do", "take", "have")
_PARTICLES = ("up", "out", "off", "in", "back", "down")
_CLOSE = 0.7
_TELLING = 2.5
"""One word of a description scores less."""


def parameters_of(spec: ToolSpec) -> Mapping[str, Kind]:
    return Kind.of_schema(spec.parameters).fields


def signature(spec: ToolSpec) -> str:
    required = spec.parameters.get("required", ())
    names = (name if name in required else f"{name}?" for name in parameters_of(spec))
    return f"{spec.name}({', '.join(names)}): {shorten(spec.summary, 160)}".rstrip(": ")


def signs_of(constant: object) -> frozenset[str]:
    """What the look of a constant says it is: `#ops` is a channel."""
    return terms_of(next((w for sign, w in _SIGNS.items() if re.match(sign, str(constant))), ""))


def within(budget: int, lines: Iterable[str]) -> list[str]:
    """As many as fit, and at least one."""
    kept: list[str] = []
    for line in lines:
        if (budget := budget - len(line) - 1) < 0 and kept:
            break
        kept.append(line)
    return kept


class Shortlist:
    def __init__(self, tools: Iterable[ToolSpec], budget: int) -> None:
        self._lines, self._weights, self._budget = {}, {}, budget
        self._changing = set[str]()
        for spec in tools:
            self._changing |= {spec.name} if spec.may_change_things else set()
            self._lines[spec.name], self._weights[spec.name] = signature(spec), _weights(spec)
        counts = Counter(term for weights in self._weights.values() for term in weights)
        self._rarity = {term: math.log(1 + len(self._lines) / n) for term, n in counts.items()}

    def scores(self, step: str, nouns: Collection[str]) -> dict[str, float]:
        """Best first. `nouns` name values at hand, which say more of arguments than of the tool."""
        constants, plain = marked(step), unmarked(step)
        known = frozenset().union(*map(terms_of, nouns))
        verb = next(iter(words_of(plain)), "")
        reads = stem(verb) in READING_VERBS
        said = dict.fromkeys(kin_of(verb), 0.7)
        said |= {term: 0.3 if term in known else 1.0 for term in terms_of(plain) - READING_VERBS}
        said |= {sign: 1.0 for constant in constants for sign in signs_of(constant)}
        said |= dict.fromkeys(terms_of("day date"), 1.0) if _A_DAY.search(plain) else {}
        said |= {"get": 1.0} if reads else {stem(verb): 1.0 if verb in _VAGUE_VERBS else 2.0}
        said |= {stem(verb + word): 2.0 for word in words_of(plain)[1:4] if word in _PARTICLES}

        def score(name: str) -> float:
            weights, own = self._weights[name], terms_of(name) - READING_VERBS
            total = sum(said[t] * weights[t] * self._rarity[t] for t in said.keys() & weights)
            named = sum(min(said.get(term, 0), 1) for term in own) / (len(own) or 1)
            is_at_odds = name in self._changing if reads else "get" in weights
            return total * (1 + named / 2) / (2 if is_at_odds else 1)

        return dict(sorted(((name, score(name)) for name in self._lines), key=lambda p: -p[1]))

    def knows_verb(self, text: str) -> bool:
        """Whether a text begins with a word that some tool's name or description has."""
        verb = stem(next(iter(words_of(text)), ""))
        return verb in READING_VERBS or verb in self._rarity

    def offer(self, scores: Mapping[str, float], always: Collection[str]) -> dict[str, str]:
        """A line for each tool to show. They keep one order, so that a server can cache them."""
        ranked = [*always, *(name for name in scores if name not in always)]
        count = len(within(self._budget, (self._lines[name] for name in ranked)))
        shown = set(ranked[: max(count, len(always) + 1)])
        return {name: line for name, line in self._lines.items() if name in shown}


def closest(scores: Mapping[str, float]) -> list[str]:
    best = max(scores.values(), default=0)
    return [name for name, score in scores.items() if score > max(_CLOSE * best, _TELLING)][:3]


def _weights(spec: ToolSpec) -> dict[str, float]:
    parameters = parameters_of(spec)
    options = [str(option) for kind in parameters.values() for option in kind.options]
    weights = dict.fromkeys(terms_of(spec.summary), 1.0)
    weights |= dict.fromkeys(terms_of(" ".join([*parameters, *words_of(spec.summary)[:1]])), 1.5)
    weights |= dict.fromkeys(terms_of(spec.name), 2.0)
    weights |= dict.fromkeys(terms_of(" ".join(options)), 3.0)
    openings = {stem(word) for text in (spec.name, spec.summary) for word in words_of(text)[:1]}
    return weights | ({"get": 1.5} if openings & READING_VERBS else {})
