"""The input of a run: checked against the workflow, and read from the command line."""

import copy
import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from runner.common.errors import InputError
from runner.common.references import decode
from runner.common.settings import Limits
from runner.common.wording import choices, describe, listing, quoted, shorten, spell_place
from runner.workflow.document import Workflow
from runner.workflow.schemas import Schema
from runner.workflow.templates import is_expression, templates_in
from runner.workflow.values import MOST_DIGITS, encode_value, too_deep

_MOST_FAULTS = 50
_FOR_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_INTEGER = re.compile(rf"[+-]?[0-9]{{1,{MOST_DIGITS}}}")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def check_input(workflow: Workflow, value: Any, limits: Limits) -> Any:
    """Return the input as plain JSON with its defaults, or raise with every fault in it."""
    value = decode(encode_value(value, limits, "the input"))
    declared = workflow.inputs
    if declared is None:
        return value
    given = {} if value is None else value
    if not isinstance(given, dict):
        raise InputError(
            f"the input must be an object, not {describe(given)}. Inputs: {listing(declared)}."
        )
    if faults := list(islice(_faults(declared, given), _MOST_FAULTS)):
        raise InputError("\n".join(faults))
    return {
        name: given[name] if name in given else copy.deepcopy(schema["default"])
        for name, schema in declared.items()
    }


def check_input_templates(workflow: Workflow, templates: Any, limits: Limits) -> None:
    """Raise with the faults that an input will have, whatever its templates give."""
    if workflow.inputs is None or is_expression(templates):
        return
    declared = dict(workflow.inputs)
    if isinstance(templates, dict):
        for name in {str(place[0]) for place, _ in templates_in(templates)} & declared.keys():
            # Only the type is known of a list or a text that holds a template.
            known = () if is_expression(templates[name]) else ("type",)
            declared[name] = {key: declared[name][key] for key in known if key in declared[name]}
    check_input(workflow.model_copy(update={"inputs": declared}), templates, limits)


def _faults(declared: dict[str, dict[str, Any]], given: dict[str, Any]) -> Iterator[str]:
    for name, schema in declared.items():
        if name not in given:
            if "default" not in schema:
                about = shorten(schema.get("description", ""), 120)
                yield f"input {quoted(name)} is missing" + (f": {about}" if about else "")
        elif not (given[name] is None and schema.get("default", ...) is None):
            for place, message in Schema(schema).mismatches(given[name]):
                within = f" at {spell_place(place)}" if place else ""
                yield f"input {quoted(name)}{within}: {message}"
    for name in given:
        if name not in declared:
            yield f"no input {quoted(name)}.{choices(name, declared, 'Inputs')}"


def input_from_text(
    workflow: Workflow, pairs: Sequence[str], whole: str | None, limits: Limits
) -> Any:
    """Combine `KEY=VALUE` pairs with the JSON or text in `whole`. `check_input` validates it."""
    value: Any = whole
    if whole is not None:
        try:
            value = _read_json(whole, "--input", limits)
        except ValueError as error:
            if workflow.inputs is not None or pairs or re.match(r'\s*\[?\s*\{\s*"', whole):
                raise InputError(f"--input is not valid JSON: {error}") from None
    if not pairs:
        return value
    if not isinstance(value, dict | None):
        raise InputError(f"with -i, --input must be a JSON object, not {describe(value)}")
    named: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not (name and equals):
            raise InputError(f"-i {shorten(pair)}: write it as NAME=VALUE")
        if name in named:
            raise InputError(f"input {quoted(name)} is given twice")
        named[name] = _convert(name, text, (workflow.inputs or {}).get(name, {}), limits)
    return (value or {}) | named


def _convert(name: str, text: str, schema: dict[str, Any], limits: Limits) -> Any:
    """Try the text as each type until one fits. If none does, return the likeliest."""
    if "type" not in schema and schema.keys() & _FOR_NUMBERS:  # Text would pass them unchecked.
        schema = {"type": "number", **schema}
    declared = Schema(schema)
    readings = [text, *_readings(name, text, limits)] if declared.mismatches(text) else [text]
    for reading in readings:
        if not declared.mismatches(reading):
            return reading
    return readings[1] if readings[1:] and schema.get("type") != "string" else text


def _readings(name: str, text: str, limits: Limits) -> Iterator[Any]:
    word = text.strip()
    if _INTEGER.fullmatch(word):
        yield int(word)
    elif _NUMBER.fullmatch(word):
        if math.isfinite(float(word)):
            yield float(word)
    elif word == "null" or word.startswith(("[", "{")):
        try:
            yield _read_json(word, f"input {quoted(name)}", limits)
        except ValueError:
            return
    if word.lower() in _BOOLEANS:
        yield _BOOLEANS[word.lower()]


def _read_json(text: str, what: str, limits: Limits) -> Any:
    def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{what}: the key {quoted(key)} is given twice")
            found[key] = value
        return found

    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not a JSON number")

    try:
        return json.loads(text, object_pairs_hook=without_duplicates, parse_constant=refuse)
    except RecursionError:
        raise InputError(f"{what}: {too_deep(limits.max_nesting)}") from None
