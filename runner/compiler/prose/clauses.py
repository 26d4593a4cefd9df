"""Cutting English into clauses, each one thing to do, with its condition.

A small model is good at choosing and poor at cutting, so the cutting is done here. Words within
quotation marks are never taken for joints.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from runner.compiler.prose import cues
from runner.compiler.stated import QUOTE
from runner.compiler.words import words_of

Kind = Literal["action", "approval", "output", "check", "guard", "stop", "nothing", "ban"]

_MOST_OPENINGS = 20  # Each costs a pass over the sentence.


@dataclass(frozen=True)
class Clause:
    text: str
    kind: Kind = "action"
    """A `guard` gives its condition to the clause before it. A `ban` says what not to do."""
    setting: str = ""
    """What its sentence begins with, such as `For each order`."""
    condition: str = ""
    is_negated: bool = False
    is_otherwise: bool = False
    """It is for when no condition of the branches before it holds."""
    opens_sentence: bool = False

    @property
    def action(self) -> str:
        return _after(self.setting, self.text) if cues.LOOP.match(self.setting) else self.text

    @property
    def whole(self) -> str:
        """The clause as a sentence that stands alone."""
        condition = self.condition and f"{'unless' if self.is_negated else 'if'} {self.condition}"
        opening = ", ".join(
            filter(None, ["otherwise" * self.is_otherwise, self.setting, condition])
        )
        return _after(opening[0].upper() + opening[1:], self.text) if opening else self.text

    @property
    def before(self) -> str:
        """What an approval is to come before, if it says."""
        found = cues.BEFORE.search(self.text)
        return found[1] if found and self.kind == "approval" else ""

    @property
    def filter(self) -> str:
        """The words that pick some items of a list, as in `each order over 100`."""
        found = cues.FILTER.search(_masked(self.action))
        return self.action[found.start() : found.end()] if found else ""


def has(cue: re.Pattern[str], text: str) -> bool:
    return bool(cue.search(_masked(text)))


def is_english(text: str) -> bool:
    count = len(words_of(text))
    return len(cues.ENGLISH.findall(text)) * 20 >= count or (count < 12 and text.isascii())


def is_about_inputs(sentence: str) -> bool:
    """Whether it only says what the job is given, as `This takes a name` does."""
    is_statement = cues.SUBJECT.match(sentence) and not has(cues.RETURNS, sentence)
    return bool(is_statement) and has(cues.NAMES_INPUTS, sentence)


def modifiers(text: str, noun: str) -> list[str]:
    """The words between `each` and a noun, as `overdue` in `each overdue loan`."""
    for found in cues.EACH.finditer(_masked(text)):
        words = words_of(found[1])
        if (
            at := next((n for n, one in enumerate(words) if one.startswith(noun)), None)
        ) is not None:
            return words[:at]
    return []


def under(lead: str, details: Collection[str]) -> list[str]:
    """An item with its sub-items: a step each under `If it rains:`, and else all one text."""
    opening = lead.rstrip(":")
    if any(cue.match(f"{opening}, ") for cue in (cues.LOOP, cues.IF_FIRST, cues.OTHERWISE)):
        return [_after(opening, detail) for detail in details if detail] or [lead]
    return [f"{lead} {', '.join(details)}".strip()]


def sentences(text: str) -> list[str]:
    return _split(text, cues.SENTENCE_END)


def clauses(sentence: str, nouns: Collection[str] = ()) -> list[Clause]:
    """`nouns` are words that begin no clause, as `body` does not in `and body "Hello"`."""
    for aside in reversed(list(cues.ASIDE.finditer(_masked(sentence)))):
        inside = sentence[slice(*aside.span(1))]
        sentence = f"{sentence[: aside.start()]}, {inside}{sentence[aside.end() :]}"
    found = [
        one for part in _split(sentence, cues.BEFORE_OTHERWISE) for one in _branch(part, nouns)
    ]
    return [replace(one, opens_sentence=not index) for index, one in enumerate(found)]


def all_clauses(text: str) -> list[Clause]:
    return [clause for sentence in sentences(text) for clause in clauses(sentence)]


def _branch(text: str, nouns: Collection[str]) -> Iterator[Clause]:
    """The clauses that share one opening."""
    _, text = _take(cues.FILLERS, text)
    otherwise, text = _take(cues.OTHERWISE, text)
    settings: list[str] = []
    while len(settings) < _MOST_OPENINGS and (taken := _take(cues.SETTING, text))[0]:
        settings.append(taken[0].rstrip(", "))
        text = taken[1]
    shared = Clause("", setting=", ".join(settings), is_otherwise=bool(otherwise))
    for _ in range(_MOST_OPENINGS):
        if not (opening := cues.IF_FIRST.match(_masked(text))):
            break
        if has(cues.ASKS_ANYONE, opening["condition"]):
            yield replace(shared, text="Ask me.", kind="approval")
        else:
            shared = _under(opening, text, shared)
        text = text[opening.end() :]

    for part in _split(text, cues.JOINT, nouns):
        action = _take(cues.FILLERS, part)[1]
        ending = cues.ASKS_LAST.search(_masked(action))
        if ending and not (cues.ASKS.match(action) or cues.BEFORE.match(action)):
            yield replace(shared, text="Ask me.", kind="approval")
            action = _take(cues.FORBIDS, action[: ending.start()])[1]
        yield _clause(action, shared)


def _clause(text: str, shared: Clause) -> Clause:
    if check := cues.CHECKS.match(_masked(text)):
        return replace(shared, text=_as_sentence(text[check.end() :]), kind="check")
    if ending := cues.IF_LAST.search(_masked(text)):
        shared, text = _under(ending, text, shared), text[: ending.start()]
    masked, guard = _masked(text), cues.GUARDS.match(text)
    kinds: dict[Kind, object] = {
        "guard": guard and shared.condition,
        "stop": cues.STOPS.match(text),
        "nothing": cues.IDLES.match(text),
        "approval": cues.ASKS.search(masked),
        "ban": cues.FORBIDS.match(text),
        "output": cues.RETURNS.search(masked),
    }
    kind = next((kind for kind, applies in kinds.items() if applies), "action")
    is_negated = shared.is_negated != bool(guard and guard["skip"])
    return replace(shared, text=_as_sentence(text), kind=kind, is_negated=is_negated)  # type: ignore[arg-type]


def _under(match: re.Match[str], text: str, clause: Clause) -> Clause:
    return with_condition(clause, text[slice(*match.span("condition"))], bool(match["unless"]))


def with_condition(clause: Clause, words: str, is_negated: bool) -> Clause:
    if not clause.condition:
        return replace(clause, condition=words, is_negated=is_negated)
    both = [(clause.condition, clause.is_negated), (words, is_negated)]
    joined = " and ".join(f"not ({one})" if negated else one for one, negated in both)
    return replace(clause, condition=joined, is_negated=False)


def _after(opening: str, text: str) -> str:
    return f"{opening}, {text[0].lower()}{text[1:]}"


def _as_sentence(text: str) -> str:
    text = text.rstrip(",;: ") or "…"
    first = text[0].upper() if text.partition(" ")[0].isalpha() else text[0]
    return first + text[1:] + ("" if re.search(r"""[.!?。]["']?$""", text) else ".")


def _masked(text: str) -> str:
    """The text at its own length, with nothing to find within its quotations."""

    def blank(quote: re.Match[str]) -> str:
        inside = quote[0][1:-1]
        end = inside[-1] if inside.endswith((".", "!", "?")) and _ends_sentence(quote) else ""
        return f"{quote[0][0]}{'_' * (len(inside) - len(end))}{end}{quote[0][-1]}"

    return QUOTE.sub(blank, text)


def _ends_sentence(quote: re.Match[str]) -> bool:
    return quote.string[quote.end() + 1 : quote.end() + 2].isupper()


def _take(opening: re.Pattern[str], text: str) -> tuple[str, str]:
    match = opening.match(_masked(text))
    end = match.end() if match and match.end() < len(text) else 0
    return text[:end], text[end:]


def _split(text: str, joint: re.Pattern[str], nouns: Collection[str] = ()) -> list[str]:
    joints = (
        one
        for one in joint.finditer(_masked(text))
        if text[one.end() :].partition(" ")[0] not in nouns
    )
    edges = [0, *(edge for one in joints for edge in one.span()), None]
    parts = (text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [part for part in parts if words_of(part)]
