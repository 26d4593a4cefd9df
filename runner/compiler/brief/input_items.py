"""The items under Inputs: `name (type, default value): description`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from runner.common.settings import Limits
from runner.common.wording import TYPE_WORDS, choices, quoted
from runner.compiler.brief.expressions import split_brackets
from runner.compiler.brief.fields import read_data, split_name
from runner.compiler.brief.prose import sole_code
from runner.compiler.brief.typography import plain_prose, straighten
from runner.compiler.formats.parsed import NotationError
from runner.workflow.schemas import type_of

INPUT_FORM = "write an input as: - name (type, default value): description"
_TYPES = {name: name for name in TYPE_WORDS} | {
    "any": "any",
    "text": "string",
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_KEYWORDS_OF = {
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "array": {"items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"},
    "object": {
        *("properties", "patternProperties", "additionalProperties", "propertyNames"),
        *("required", "minProperties", "maxProperties"),
    },
}
_DEFAULT = re.compile(r"default(?:s to)?(?:\s*[:=]|\s)\s*(.+)", re.IGNORECASE | re.DOTALL)
_SEPARATOR = re.compile(r"\s*(?:[:\uff1a]|[-\u2013\u2014]+\s|$)")


def has_form_of_input(text: str) -> bool:
    """Whether an item starts with a single name, unlike prose such as `the id of the order`."""
    with suppress(NotationError):
        _, rest = split_name(text) or ("", "?")
        return rest.startswith("(") or bool(_SEPARATOR.match(rest))
    return True


def read_input(text: str, extra: dict[str, Any] | None, limits: Limits) -> dict[str, Any]:
    """The JSON Schema of an input, from its item and from its `schema` sub-item, if any."""
    _, rest = split_name(text) or ("", "?")
    notes: list[str] = []
    if rest.startswith("("):
        notes, rest = split_brackets(straighten(rest))
    separator = _SEPARATOR.match(rest)
    if not separator:
        raise NotationError(INPUT_FORM)

    schema = _read_notes(notes, limits)
    if "type" not in schema and not limits_type(extra or {}):
        schema = {"type": _implied_type(schema | (extra or {}))} | schema
    if schema.get("type") == "any":
        del schema["type"]
    if description := plain_prose(rest[separator.end() :]):
        schema["description"] = description
    for key in schema.keys() & (extra or {}).keys():
        raise NotationError(f"{quoted(key)} is given both in the item and in its schema")
    return schema | (extra or {})


def limits_type(schema: dict[str, Any]) -> bool:
    """Whether a schema says which types it takes. `minimum` does not: it lets any text pass."""
    return any(part.keys() & {"type", "enum", "const", "$ref"} for part in _with_branches(schema))


def _implied_type(schema: dict[str, Any]) -> str:
    """The type of the default, or else the type that the keywords apply to, or else text."""
    if (default := schema.get("default")) is not None:
        return type_of(default)
    used = {keyword for part in _with_branches(schema) for keyword in part}
    return next((kind for kind, keywords in _KEYWORDS_OF.items() if used & keywords), "string")


def _with_branches(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield schema
    for branches in map(schema.get, ("allOf", "anyOf", "oneOf")):
        for branch in branches if isinstance(branches, list) else ():
            if isinstance(branch, dict):
                yield from _with_branches(branch)


def _read_notes(notes: list[str], limits: Limits) -> dict[str, Any]:
    """What the brackets say: a type, and a default or `optional` or `required`."""
    words = [note.lower().strip("`") for note in notes if not _DEFAULT.fullmatch(note)]
    defaults = [match[1] for match in map(_DEFAULT.fullmatch, notes) if match]
    known = [*_TYPES, "optional", "required"]
    for word in words:
        if word not in known:
            raise NotationError(f"no type {quoted(word)}.{choices(word, known, 'Known')}")
    types = [_TYPES[word] for word in words if word in _TYPES]
    is_optional = bool(defaults) or "optional" in words
    if len(types) > 1 or len(defaults) > 1 or (is_optional and "required" in words):
        raise NotationError("an input has one type, and either one default or none")

    schema: dict[str, Any] = {"type": types[0]} if types else {}
    if defaults:
        written = sole_code(defaults[0]) or defaults[0]
        is_bare_text = types == ["string"] and written[0] not in "\"'" and written != "null"
        schema["default"] = written if is_bare_text else read_data(written, limits)
    elif is_optional:
        schema["default"] = None
    return schema
