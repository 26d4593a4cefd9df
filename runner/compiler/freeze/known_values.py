"""Every value that a run held at some point, with the expression that gives it."""

import json
import keyword
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from runner.workflow.templates import TemplateError
from runner.workflow.templates.labels import field, labels_in

_DEEPEST = 6
_MOST_LABELS = 30


@dataclass(frozen=True)
class Source:
    expression: str
    value: Any
    about: str = ""
    """Words that describe the value, in addition to those in its expression."""


def with_key(expression: str, key: str) -> str:
    if key.isidentifier() and key.isascii():
        return f"{expression}.{key}"
    return f"{expression}[{json.dumps(key, ensure_ascii=False)}]"


def expression_for(name: str, holder: str) -> str:
    """The expression for an input (`holder` is `input`) or a result (`holder` is `steps`)."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else with_key(holder, name)


def with_parts(source: Source, depth: int = 0) -> Iterator[Source]:
    """A value and its parts. List items are left out, since their positions vary between runs."""
    yield source
    expression, value = source.expression, source.value
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, part in value.items():
            yield from with_parts(Source(with_key(expression, key), part), depth + 1)
    elif isinstance(value, list):
        yield Source(f"{expression} | length", len(value), "count number total")
        if value and all(isinstance(item, dict) for item in value):
            for key in (
                key for key in value[0] if "." not in key and all(key in one for one in value)
            ):
                column = [item[key] for item in value]
                yield Source(f"{expression} | map(attribute={_quoted(key)})", column)
    elif isinstance(value, str):
        yield from labelled_parts(expression, value)


def labelled_parts(expression: str, text: str) -> Iterator[Source]:
    """The distinct values that `field` can read for each label, by the most general expression."""
    labels = labels_in(text)[:_MOST_LABELS]
    for index, label in enumerate(labels):
        plain, name = field(text, label), _quoted(label)
        readings = {field(text, label, to_end=True): f"{name}, to_end=true"}
        if "\n" not in plain:
            readings.setdefault(plain, name)
        for later in labels[index + 1 :]:
            with suppress(TemplateError):
                readings.setdefault(field(text, label, later), f"{name}, until={_quoted(later)}")
        for part, arguments in readings.items():
            yield Source(f"{expression} | field({arguments})", part)


def days_around(today: date) -> Iterator[Source]:
    yield Source("run.date", today.isoformat())
    for days in (-7, -1, 1):
        yield Source(f"run.date | add_days({days})", (today + timedelta(days)).isoformat())


def _quoted(text: str) -> str:
    return (
        f"'{text}'"
        if text.replace(" ", "_").isidentifier()
        else json.dumps(text, ensure_ascii=False)
    )
