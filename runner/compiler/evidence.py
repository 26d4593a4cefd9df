"""How far the wording of a step speaks for giving some value as some argument.

The weights only decide whether the model is asked a second time, and what it is shown first.
"""

import re
from collections.abc import Iterator
from typing import Any

from runner.compiler import stated
from runner.compiler.meaning import Meaning
from runner.compiler.shortlist import parameters_of, signs_of
from runner.compiler.values import Value
from runner.compiler.words import kin_of, terms_of, words_of
from runner.workflow import ToolSpec

SOME, CLEAR, CERTAIN = 2.0, 4.0, 7.0

_NAMES_A_THING = terms_of("id name key number")
_LOOKS_BACK = re.compile(r"\b(?:it|that|them|result\w*|outcome)\b")


class Evidence:
    def __init__(self, spec: ToolSpec, step: str, values: list[Value]) -> None:
        self._parameters, self._step = parameters_of(spec), step
        self._plain = stated.unmarked(step)
        self._said = terms_of(self._plain) - terms_of(spec.name)
        self._marked = list(map(str, stated.marked(step)))
        self._latest = values[-1] if values and "." not in values[-1].label else None

    def constants_for(self, name: str) -> Iterator[str]:
        """The marked ones, and words that look meant for it: `the oak shelf`, `Lisbon`, `EUR`."""
        yield from self._marked
        for word in re.findall(r"[\w'-]+", self._plain)[1:]:
            is_object = re.search(rf"\b(?:for|as|in|to) {re.escape(word)}\W*$", self._plain)
            if not word.islower() or "-" in word or is_object or self._is_beside(name, word):
                yield word

    def weigh(self, name: str, meaning: Meaning) -> float:
        written, values = meaning.written, meaning.values
        if values and str(written).replace(" | string", "") == values[0].template:
            by_name = self._by_name(name, values[0])
            is_barred = self._parameters[name].options and not by_name
            return 0 if is_barred else by_name + self._by_step(name, values[0])
        if values or isinstance(written, list | dict):
            return CERTAIN  # Nothing that a model builds up from stated parts is a slip.
        return self._of_constant(name, written)

    def _by_name(self, name: str, value: Value) -> float:
        wanted, own = terms_of(name), value.own_terms
        if wanted & own and wanted <= value.terms:
            return CLEAR if own <= wanted else CLEAR - 1
        if wanted == value.terms - own and own <= _NAMES_A_THING:
            return CLEAR
        about = wanted | kin_of(name) | terms_of(self._parameters[name].description)
        return SOME if about & (own | value.told) - _NAMES_A_THING else 0

    def _by_step(self, name: str, value: Value) -> float:
        own, said = value.own_terms, self._said - terms_of(name)
        holder = value.terms - own
        spoken = own & (said | kin_of(" ".join(words_of(self._plain)[1:])) - kin_of(name))
        is_beside = spoken and self._is_beside(name, value.label.rpartition(".")[2])
        is_meant = value is self._latest and _LOOKS_BACK.search(self._plain)
        return sum(
            [
                3 * len(spoken) / len(own or "?"),
                1.5 * min(len(value.told & said - own), 2),
                0.5 * bool(holder & terms_of(self._plain)),
                3 * (value.label.startswith("len(") and spoken == own),
                3 * (len(holder) > 1 and holder <= terms_of(self._plain)),
                2 * bool(is_beside) + 2 * bool(is_meant) + bool(value.loop),
            ]
        )

    def _of_constant(self, name: str, constant: Any) -> float:
        kind, text = self._parameters[name], str(constant)
        if isinstance(constant, bool):
            return CLEAR if terms_of(name) & self._said else 0
        if kind.options and terms_of(text) <= terms_of(self._step):
            return CERTAIN
        if not stated.is_stated(constant, self._step):
            return SOME - 0.5
        if signs := signs_of(constant):
            about = terms_of(f"{name} {kind.description}") | kin_of(name)
            return CERTAIN if signs & about else SOME
        if text in self._marked:
            weight = SOME if text.isdigit() and kind.main == "string" else CLEAR
            unit = re.search(rf"\b{re.escape(text)} (\w+)", self._plain)
            weight += 3 * bool(unit and terms_of(unit[1]) & terms_of(f"{name} {kind.description}"))
        else:
            weight = SOME if text.islower() else SOME + 1
        return min(weight + 3 * self._is_beside(name, text), CERTAIN)

    def _is_beside(self, name: str, text: str) -> bool:
        """Whether the step names an argument next to this text, as in `the subject "Hello"`."""
        words = [*words_of(name)[:1], *words_of(name)[-1:]]
        argument = rf"\b(?:{'|'.join(re.escape(word.rstrip('e')[:6]) for word in words)})\w*"
        thing = rf"""["'`]?\b{re.escape(text).replace("_", ".")}(?!\w)["'`]?"""
        before = rf"{argument}:? (?:(?:of|is|as|it|the|with|its) ){{0,2}}{thing}"
        after = rf"{thing},? (?:as (?:the|its|a) )?{argument}"
        is_preposition = words[0] in ("to", "from") if words else True
        return bool(re.search(before if is_preposition else f"{before}|{after}", self._step, re.I))
