"""What a model's answer for one argument stands for: a value that exists, or a stated constant."""

import re
from dataclasses import dataclass, field
from typing import Any

from jinja2 import nodes

from runner.compiler import stated
from runner.compiler.values import Value, Values
from runner.compiler.words import terms_of, words_of
from runner.workflow.kinds import Kind, kind_of
from runner.workflow.templates import TemplateError, as_literal, parse

_NUMBERS = {"integer", "number"}
_POINTS_ELSEWHERE = {"the", "its", "it", "their", "them", "that", "this", "each"}


class Unclear(Exception):
    """Why an answer cannot be used, in words for the model."""


@dataclass(frozen=True)
class Meaning:
    written: Any
    """As it stands in a workflow."""
    values: list[Value] = field(default_factory=list)
    """Those that it reads. With none it is a constant."""


def fits(given: Kind, wanted: Kind) -> bool:
    """Stricter than what a run would accept: nobody means `true` as a text, or a name as a sum."""
    if not (given.main and wanted.main):
        return not given.cannot_be(wanted) and given.types != {"null"}
    if given.main in _NUMBERS:
        return wanted.main in {*_NUMBERS, "string"}
    return given.main == wanted.main and not given.cannot_be(wanted)


def of_value(value: Value, wanted: Kind) -> Meaning:
    if not fits(value.kind, wanted):
        raise Unclear(f"{value.label} is {value.kind}, and {wanted} is needed")
    as_text = wanted.main == "string" and value.kind.main in _NUMBERS
    return Meaning(f"{{{{ {value.expression} | string }}}}" if as_text else value.template, [value])


class Interpreter:
    """`step` is the step's own text, and `brief` all that may state a constant."""

    def __init__(self, values: Values, step: str, brief: str) -> None:
        self.values, self.step, self._brief = values, step, f"{step}\n{brief}"

    def read(self, answer: Any, wanted: Kind) -> Meaning:
        if isinstance(answer, list | dict):
            return self._container(answer, wanted)
        if not isinstance(answer, str):
            return self._constant(str(answer).lower(), wanted)
        text = answer.strip()
        if answer in stated.quotations(self.step):
            return self._constant(answer, wanted)
        if lone := re.fullmatch(r"\{\{?([^{}]*)\}?\}", text):
            return self.expression(lone[1].strip(), wanted)
        if "{{" in text:
            return self._template(answer)
        if self.values.find(text) and text not in map(str, wanted.options):
            return self.expression(text, wanted)
        try:
            return self._constant(stated.QUOTE.sub(r"\1\2\3", text), wanted)
        except Unclear:
            if not re.search(r"[.\[(|*+]", text):
                raise
        return self.expression(text, wanted)

    def expression(self, code: str, wanted: Kind) -> Meaning:
        if value := self.values.find(code):
            return of_value(value, wanted)
        translated, used = self.values.translate(code)
        template = f"{{{{ {translated} }}}}"
        known = {value.expression: value.kind for value in [*self.values, *used]}
        roots = {re.split(r"\W", expression)[0] for expression in known}
        try:
            parsed, kind = parse(template), kind_of(template, known)
        except TemplateError as error:
            raise Unclear(str(error)) from None
        for name, _ in parsed.references:
            if name not in roots:
                raise Unclear(f"there is no value {name}")
        for constant in parsed.body[0].find_all(nodes.Const):
            if not (constant.value in (0, 1, "") or stated.is_stated(constant.value, self._brief)):
                raise Unclear(f"the text does not state {constant.value!r}")
        if not used:
            raise Unclear(f"{code} uses none of the values")
        return Meaning(of_value(Value(code, translated, kind), wanted).written, used)

    def _constant(self, text: str, wanted: Kind) -> Meaning:
        for option in wanted.options:
            if str(option).casefold() == text.casefold():
                return Meaning(as_literal(option))
        if wanted.options:
            raise Unclear(f"{text} is not allowed")
        if text.lower() in ("true", "false") and wanted.main in ("boolean", None):
            return Meaning(text.lower() == "true")
        if wanted.main in _NUMBERS or (wanted.main is None and re.fullmatch(r"-?[1-9]\d*", text)):
            number = next(iter(stated.marked(text)), None)
            if isinstance(number, int | float) and stated.is_stated(number, self._brief):
                return Meaning(number)
        elif wanted.main == "array":
            return Meaning([self._constant(text, wanted.at(0)).written])
        elif wanted.main in ("string", None) and (spelt := self._spelling(text)) is not None:
            return Meaning(as_literal(spelt))
        raise Unclear(f"{text} is neither a value nor a constant that the step states")

    def _spelling(self, text: str) -> str | None:
        """Words that are not marked as a constant may only describe a value: `the price`."""
        constants = [str(one) for one in stated.marked(self._brief)]
        for fold in (str, lambda one: one.casefold().strip("#.!")):
            if same := [one for one in constants if fold(one) == fold(text)]:
                return same[0]
        terms = terms_of(text)
        describes = any(terms <= value.terms | value.told for value in self.values)
        if describes or _POINTS_ELSEWHERE & {*words_of(text)}:
            return None
        return stated.spelling(text, stated.QUOTE.sub(" ", self._brief))

    def _template(self, text: str) -> Meaning:
        written, used = "", list[Value]()
        for index, part in enumerate(re.split(r"\{\{(.*?)\}\}", text)):
            if index % 2:
                inner = self.expression(part.strip(), Kind())
                written, used = written + inner.written, used + inner.values
            elif terms_of(part) <= terms_of(self._brief):
                written += as_literal(part)
            else:
                raise Unclear(f"the text does not state {part.strip()!r}")
        return Meaning(written, used)

    def _container(self, answer: list[Any] | dict[str, Any], wanted: Kind) -> Meaning:
        if isinstance(answer, list):
            items = [self.read(one, wanted.at(0)) for one in answer]
            return Meaning([one.written for one in items], [v for one in items for v in one.values])
        parts = {key: self.read(one, wanted.fields.get(key, Kind())) for key, one in answer.items()}
        used = [value for one in parts.values() for value in one.values]
        return Meaning({key: one.written for key, one in parts.items()}, used)
