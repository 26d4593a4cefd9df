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

Settle = Callable[[str, list[str]], str | None]
"""Given an argument's name and the expressions that all fit it: the one that is meant, if known."""

_SHORTEST_TELLING = 3


class Untraceable(Exception):
    """Why a step must stay with a model."""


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
    """A value such as 1 or `true` is everywhere, so its source must also be called alike."""
    found = []
    for source in sources:
        is_akin = terms_of(name) & terms_of(f"{source.expression} {source.about}")
        if is_akin or _is_telling(value):
            found += [source.expression + filters for filters in _conversions(source.value, value)]
    return found


def _is_telling(value: Any) -> bool:
    return not isinstance(value, bool | None) and len(_as_text(value)) >= _SHORTEST_TELLING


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
    """`text` is all that may state a constant; `sample` is all that the run was given or found."""

    def __init__(self, sources: Sequence[Source], text: str, sample: Any, settle: Settle) -> None:
        self._sources, self._text, self._settle = sources, text, settle
        self._sample = "\n".join(_texts_in(sample))
        self.constants: list[Any] = []

    def trace(self, name: str, value: Any, kind: ValueType) -> Any:
        """The argument as it is to stand in the workflow."""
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
        if (chosen := self._settle(name, choices)) is None:
            raise Untraceable(f"its argument {quoted(name)} could be {' or '.join(choices[:4])}")
        return chosen

    def _key(self, name: str, key: str, kind: ValueType) -> str:
        if key in kind.fields or self._is_constant(key):
            return key
        raise Untraceable(f"the model made up a key of its argument {quoted(name)}")

    def _is_constant(self, value: Any) -> bool:
        """Words that the sample has too may have been taken from there."""
        text = _as_text(value)
        is_number = type(value) in (int, float)
        is_stated = (
            constants.is_stated(value, self._text)
            if is_number
            else constants.spelling(text, self._text)
        )
        return bool(is_stated) and not constants.spelling(text, self._sample)

    def _template(self, name: str, value: str) -> str | None:
        """Values at hand, with nothing between them but punctuation and stated words."""
        plain = (s.value for s in self._sources if type(s.value) in (str, int, float))
        texts = {text for text in (str(one).strip() for one in plain) if text and text in value}
        pieces = sorted(
            (one for one in texts if _is_telling(one) or one.isdigit()), key=len, reverse=True
        )
        if not pieces:
            return None
        parts = re.split(rf"(?<![^\W_])({'|'.join(map(re.escape, pieces))})(?![^\W_])", value)
        if len(parts) == 1 or not all(map(self._is_glue, parts[::2])):
            return None
        for index, part in enumerate(parts):
            if index % 2:
                found = [s.expression for s in self._sources if str(s.value).strip() == part]
                parts[index] = f"{{{{ {self._one_of(name, found)} }}}}"
            else:
                parts[index] = part.replace("{", "{{ '{' }}")
        return "".join(parts)

    def _is_glue(self, text: str) -> bool:
        core = re.sub(r"^[\W_]+|(?<![\W_])[\W_]+$", "", text)
        is_quoted = any(core in one for one in map(str, constants.marked(self._text)))
        return not words_of(text) or is_quoted or self._is_constant(core)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)
    else:
        yield _as_text(value)
