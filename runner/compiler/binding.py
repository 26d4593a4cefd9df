"""Giving one call its arguments.

The model answers freely first. An answer that means nothing, or that the step's words do not bear
out, is asked for again, as a choice among what exists.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from runner.compiler import stated
from runner.compiler.asking import Asker, one_of, text_or_null
from runner.compiler.brief.expressions import write_value
from runner.compiler.meaning import Interpreter, Meaning, Unclear, fits
from runner.compiler.prose import lessons
from runner.compiler.shortlist import parameters_of, signature, signs_of
from runner.compiler.values import Value
from runner.compiler.words import terms_of, words_of
from runner.workflow import ToolSpec
from runner.workflow.schemas import Schema
from runner.workflow.wording import quoted, shorten

_MOST_CHOICES = 12
_CLOSE = 0.6
_CLEAR = 3
_NAMES_A_THING = terms_of("id name key number")


@dataclass(frozen=True)
class Bound:
    args: dict[str, Meaning]
    missing: list[str]
    """The required arguments that nothing fits."""


class Binder:
    def __init__(
        self, spec: ToolSpec, interpreter: Interpreter, asker: Asker, note: str = ""
    ) -> None:
        self._spec, self._interpreter, self._asker = spec, interpreter, asker
        self._parameters = parameters_of(spec)
        self._required = spec.parameters.get("required", [])
        self._step, self._values = interpreter.step, list(interpreter.values)
        self._plain = stated.QUOTE.sub(" ", self._step)
        notes = (
            f"\n  {name}: {shorten(' or '.join(map(str, kind.options)) or kind.description, 120)}"
            for name, kind in self._parameters.items()
            if kind.options or kind.description
        )
        self._task = f"Step: {self._step}\n{note}Call: {signature(spec)}{''.join(notes)}"

    def bind(self, earlier: dict[str, Any] | None = None) -> Bound:
        """`earlier` are the arguments of a call that failed, whose wording then proves nothing."""
        answers = self._ask_for_all() if self._parameters else {}
        args: dict[str, Meaning] = {}
        for name, answer in answers.items():
            old = [one for one in (earlier or {}).values() if answer in (one, write_value(one))]
            with suppress(Unclear):
                if answer is not None:
                    args[name] = (
                        self._checked(name, Meaning(old[0])) if old else self._read(name, answer)
                    )
        for name in self._parameters:
            if earlier is not None and name not in args and name in earlier and answers[name]:
                with suppress(Unclear):
                    args[name] = self._checked(name, Meaning(earlier[name]))
            if earlier is not None and name in args:
                continue
            given = args.pop(name, None)
            if meaning := self._confirm(name, given, args, declined=answers[name] is None):
                args[name] = meaning
        ordered = {name: args[name] for name in self._parameters if name in args}
        return Bound(ordered, [name for name in self._required if name not in args])

    def _ask_for_all(self) -> dict[str, Any]:
        kinds = self._parameters.values()
        usable = [value for value in self._values if any(fits(value.kind, kind) for kind in kinds)]
        question = (
            f"Values: {self._interpreter.values.listed(usable, self._asker.budget)}\n{self._task}"
        )
        text = text_or_null(len(self._step) + 80)
        keys = {
            name: {"anyOf": [text, {"type": kind.main}]}
            if kind.main in ("array", "object")
            else text
            for name, kind in self._parameters.items()
        }
        return self._asker.ask(
            lessons.ARGUMENTS, question, keys, f"the arguments of {self._spec.name}"
        )

    def _read(self, name: str, answer: Any) -> Meaning:
        return self._checked(name, self._interpreter.read(answer, self._parameters[name]))

    def _checked(self, name: str, meaning: Meaning) -> Meaning:
        schema = Schema(self._spec.parameters | {"required": []})
        for _, message in schema.mismatches({name: meaning.written}, templated=True):
            raise Unclear(message)
        return meaning

    def _confirm(
        self, name: str, given: Meaning | None, others: dict[str, Meaning], *, declined: bool
    ) -> Meaning | None:
        """The answer for one argument if the wording bears it out, or else a second answer."""
        options = dict(self._options(name, given))
        taken = [meaning.written for meaning in others.values()]
        support = {
            label: self._support(name, meaning) / (2 if meaning.written in taken else 1)
            for label, meaning in options.items()
        }
        best = max(support.values(), default=0)
        if name not in self._required and (declined or best < 2):
            return None
        close = [label for label in options if support[label] >= _CLOSE * best]
        if given and any(options[label].written == given.written for label in close):
            return given
        if not close:
            return None
        close = sorted(close, key=lambda label: -support[label])[:_MOST_CHOICES]
        question = f"{self._task}\nChoices for {name}: {', '.join(close)}"
        keys = {name: one_of([*close, None] if declined or best < _CLEAR else close)}
        about = f"the argument {quoted(name)} of {self._spec.name}"
        return options.get(self._asker.ask(lessons.ARGUMENT, question, keys, about)[name])

    def _options(self, name: str, given: Meaning | None) -> Iterator[tuple[str, Meaning]]:
        labels = [value.label for value in reversed(self._values)]
        constants = [
            *self._parameters[name].options,
            *stated.marked(self._step),
            *self._beside(name),
        ]
        seen = []
        for label in map(str, [*constants, *labels]):
            with suppress(Unclear):
                meaning = self._read(name, label)
                seen.append(meaning.written)
                yield label, meaning
        if given and given.written not in seen:
            yield str(given.written), given

    def _beside(self, name: str) -> Iterator[str]:
        """Plain words that look meant for an argument: `the oak shelf`, `to Lisbon`, `EUR`."""
        words = re.findall(r"[\w'-]+", self._plain)
        for index, word in enumerate(words[1:], 1):
            around = " ".join(words[max(index - 2, 0) : index + 2]).replace(word, "")
            is_special = not word.islower() or "-" in word
            if is_special or (
                terms_of(name) & terms_of(around) and not terms_of(word) <= terms_of(name)
            ):
                yield word

    def _support(self, name: str, meaning: Meaning) -> float:
        """How far the wording speaks for giving this as that argument."""
        if len(meaning.values) == 1 and self._is_plain(meaning):
            return self._support_of_value(name, meaning.values[0])
        if meaning.values or isinstance(meaning.written, list | dict):
            return 6
        return self._support_of_constant(name, meaning.written)

    def _is_plain(self, meaning: Meaning) -> bool:
        return (
            meaning.written.replace(" | string", "") == meaning.values[0].template
            if isinstance(meaning.written, str)
            else False
        )

    def _support_of_value(self, name: str, value: Value) -> float:
        kind, wanted, said = self._parameters[name], terms_of(name), terms_of(self._plain)
        told = terms_of(value.kind.description)
        about = told & (wanted | terms_of(kind.description))
        own, holder = value.own_terms, value.terms - value.own_terms
        if wanted and wanted <= value.terms and own & wanted:
            by_name = 4.0 if own <= wanted else 3.0
        elif wanted == holder and own <= _NAMES_A_THING:
            by_name = 4.0
        elif (
            wanted & own - _NAMES_A_THING
            or about - _NAMES_A_THING
            or (not wanted and own & terms_of(self._spec.summary))
        ):
            by_name = 2.0
        else:
            by_name = 0.0
        if kind.options and not by_name:
            return 0
        spoken = (own & said) - wanted - terms_of(self._spec.name)
        by_step = 3 * len(spoken) / len(own or "?") + 0.5 * bool(holder & said)
        by_step += min(len(told & said - wanted - own - terms_of(self._spec.name)), 2) * 1.5
        is_latest = value is self._values[-1] and not holder
        near = 2 * self._is_beside(name, value.label.rpartition(".")[2]) if spoken else 0
        return by_name + by_step + near + is_latest + bool(value.loop)

    def _support_of_constant(self, name: str, constant: Any) -> float:
        kind, text = self._parameters[name], str(constant)
        if isinstance(constant, bool):
            return 4 if terms_of(name) & terms_of(self._plain) else 0
        if not (
            stated.is_stated(constant, self._step)
            or (kind.options and terms_of(text) <= terms_of(self._step))
        ):
            return 1.5
        if kind.options:
            return 6
        signs = signs_of(constant)
        about = terms_of(f"{name} {kind.description}") | (
            {"email"} if name in ("to", "recipient") else set()
        )
        if signs:
            return 7 if signs & about else 2
        is_marked = constant in stated.marked(self._step) or text in map(
            str, stated.marked(self._step)
        )
        is_numeric = text.replace(".", "").isdigit()
        base = (
            (2 if is_numeric and kind.main == "string" else 4)
            if is_marked
            else 2
            if text.islower()
            else 3
        )
        return base + 3 * self._is_beside(name, text)

    def _is_beside(self, name: str, text: str) -> bool:
        """Whether the step names an argument next to this text, as in `the subject "Hello"`."""
        words = [*words_of(name)[:1], *words_of(name)[-1:]]
        argument = rf"\b(?:{'|'.join(re.escape(word.rstrip('e')[:6]) for word in words)})\w*"
        thing = rf"""["'`]?{re.escape(text).replace("_", ".")}["'`]?"""
        before = rf"{argument}:? (?:(?:of|is|as|it|the|with|its) ){{0,2}}{thing}"
        return bool(
            re.search(rf"{before}|{thing},? (?:as (?:the|its|a) )?{argument}", self._step, re.I)
        )
