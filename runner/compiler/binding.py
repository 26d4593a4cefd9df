"""Giving one call its arguments.

The model answers freely first. An answer that means nothing, or that the step's words do not bear
out, is asked for again, as a choice among what exists.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from runner.compiler.asking import Asker, one_of, text_or_null
from runner.compiler.brief.expressions import write_value
from runner.compiler.evidence import CERTAIN, CLEAR, SOME, Evidence
from runner.compiler.meaning import Interpreter, Meaning, Unclear, fits
from runner.compiler.prose import lessons
from runner.compiler.shortlist import parameters_of, signature
from runner.workflow import ToolSpec
from runner.workflow.schemas import Schema
from runner.workflow.wording import quoted, shorten

_MOST_CHOICES = 12
_CLOSE = 0.6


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
        self._evidence = Evidence(spec, self._step, self._values)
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
        taken += [[one] for one in taken]  # For a list argument, a constant is read as a list.
        support = {
            label: self._evidence.weigh(name, meaning) / (2 if meaning.written in taken else 1)
            for label, meaning in options.items()
        }
        best = max(support.values(), default=0)
        if name not in self._required and best < (CLEAR if declined else SOME):
            return None
        close = [label for label in options if support[label] >= _CLOSE * best]
        if best < SOME or (given and any(options[one].written == given.written for one in close)):
            return given
        close = sorted(close, key=lambda label: -support[label])[:_MOST_CHOICES]
        first = [label for label, one in options.items() if given and one.written == given.written]
        close += [label for label in first if support[label] > best - CLEAR]
        question = f"{self._task}\nChoices for {name}: {', '.join(close)}"
        may_decline = declined and best < CLEAR if name in self._required else best < CERTAIN
        keys = {name: one_of([*close, None] if may_decline else close)}
        about = f"the argument {quoted(name)} of {self._spec.name}"
        return options.get(self._asker.ask(lessons.ARGUMENT, question, keys, about)[name])

    def _options(self, name: str, given: Meaning | None) -> Iterator[tuple[str, Meaning]]:
        labels = [value.label for value in reversed(self._values)]
        constants = [*self._parameters[name].options, *self._evidence.constants_for(name)]
        seen = []
        for label in map(str, [*constants, *labels]):
            with suppress(Unclear):
                meaning = self._read(name, label)
                seen.append(meaning.written)
                yield label, meaning
        if given and given.written not in seen:
            yield str(given.written), given
