"""Finding where a recorded argument came from."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from runner.common.wording import quoted
from runner.compiler.freeze import constants
from runner.compiler.freeze.known_values import Source
from runner.compiler.freeze.word_matching import terms_of, words_of
from runner.workflow.templates import as_literal
from runner.workflow.value_types import ValueType

ChooseSource = Callable[[str, list[str]], str | None]
"""Picks, for an argument's name and the expressions that fit it, the one that is meant."""

_SHORTEST_DISTINCTIVE = 3


class Untraceable(Exception):
    """A step cannot be frozen, and stays an agent step. The message says why."""


def same(one: Any, other: Any) -> bool:
    """Equal as JSON values, where `true` is not 1. Models drop and add space around a text."""
    if isinstance(one, str) and isinstance(other, str):
        return one.strip() == other.strip()
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def expressions_for(name: str, value: Any, sources: Sequence[Source]) -> list[str]:
    """The expressions that give a value. For a common one such as 1, the names must match too."""
    found = []
    for source in sources:
        is_named_alike = terms_of(name) & terms_of(f"{source.expression} {source.about}")
        if is_named_alike or _is_distinctive(value):
            found += [source.expression + filters for filters in _conversions(source.value, value)]
    return found


def _is_distinctive(value: Any) -> bool:
    return not isinstance(value, bool | None) and len(_as_text(value)) >= _SHORTEST_DISTINCTIVE


def _conversions(held: Any, wanted: Any) -> Iterator[str]:
    if same(held, wanted):
        yield ""
    elif isinstance(wanted, str) and type(held) in (int, float) and str(held) == wanted:
        yield " | string"
    elif isinstance(held, str) and type(wanted) in (int, float) and held.strip() == str(wanted):
        yield " | int" if isinstance(wanted, int) else " | float"


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Tracer:
    """Traces arguments to their sources.

    A constant must be stated in `text`. `sample` is all the data that the run was given or found.
    """

    def __init__(
        self, sources: Sequence[Source], text: str, sample: Any, choose: ChooseSource
    ) -> None:
        self._sources, self._text, self._ask_for_source = sources, text, choose
        self._sample = "\n".join(_texts_in(sample))
        self.constants: list[Any] = []

    def trace(self, name: str, value: Any, kind: ValueType) -> Any:
        """The template or constant that stands for this argument in the workflow."""
        found = expressions_for(name, value, self._sources)
        is_marked = not isinstance(value, bool) and value in constants.marked(self._text)
        if found:
            choices = [*found, json.dumps(value, ensure_ascii=False)] if is_marked else found
            if (chosen := self._one_of(name, choices)) in found:
                return f"{{{{ {chosen} }}}}"
        elif isinstance(value, list) and value:
            return [self.trace(name, item, kind.at(0)) for item in value]
        elif isinstance(value, dict) and value:
            return {
                self._key(name, key, kind): self.trace(key, part, kind.fields.get(key, ValueType()))
                for key, part in value.items()
            }
        if found or value in constants.quotations(self._text) or self._is_constant(value):
            self.constants.append(value)
            return as_literal(value)
        if isinstance(value, str) and (template := self._template(name, value)):
            return template
        raise Untraceable(
            f"its argument {quoted(name)} is not in the input or a result, and no text states it"
        )

    def _one_of(self, name: str, choices: list[str]) -> str:
        if len(choices) == 1:
            return choices[0]
        if (chosen := self._ask_for_source(name, choices)) is None:
            raise Untraceable(f"its argument {quoted(name)} could be {' or '.join(choices[:4])}")
        return chosen

    def _key(self, name: str, key: str, kind: ValueType) -> str:
        if key in kind.fields or self._is_constant(key):
            return key
        raise Untraceable(f"the model made up a key of its argument {quoted(name)}")

    def _is_constant(self, value: Any) -> bool:
        """A value is a constant if the text states it and the run's data does not hold it."""
        text = _as_text(value)
        is_number = type(value) in (int, float)
        is_stated = (
            constants.is_stated(value, self._text)
            if is_number
            else constants.spelling(text, self._text)
        )
        return bool(is_stated) and not constants.spelling(text, self._sample)

    def _template(self, name: str, value: str) -> str | None:
        """A template that joins known values, if only punctuation and stated words lie between."""
        plain = (s.value for s in self._sources if type(s.value) in (str, int, float))
        texts = {text for text in (str(one).strip() for one in plain) if text and text in value}
        pieces = sorted(
            (one for one in texts if _is_distinctive(one) or one.isdigit()), key=len, reverse=True
        )
        if not pieces:
            return None
        parts = re.split(rf"(?<![^\W_])({'|'.join(map(re.escape, pieces))})(?![^\W_])", value)
        if len(parts) == 1 or not all(map(self._is_separator, parts[::2])):
            return None
        for index, part in enumerate(parts):
            if index % 2:
                found = [s.expression for s in self._sources if str(s.value).strip() == part]
                parts[index] = f"{{{{ {self._one_of(name, found)} }}}}"
            else:
                parts[index] = part.replace("{", "{{ '{' }}")
        return "".join(parts)

    def _is_separator(self, text: str) -> bool:
        core = re.sub(r"^[\W_]+|(?<![\W_])[\W_]+$", "", text)
        is_quoted = any(core in one for one in map(str, constants.marked(self._text)))
        return not words_of(text) or is_quoted or self._is_constant(core)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)
    else:
        yield _as_text(value)
