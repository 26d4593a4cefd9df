"""Items of the form `key: value`, whose value is an expression in backticks, or else YAML."""

import json
import re
from typing import Any

from runner.common.settings import Limits
from runner.compiler.brief.expressions import (
    as_template,
    read_arguments,
    read_call,
    read_string,
    read_value,
    write_json,
)
from runner.compiler.brief.prose import CODE_SPAN, sole_code
from runner.compiler.brief.typography import STRING, plain_prose, straighten
from runner.compiler.formats.json_reader import read_json
from runner.compiler.formats.parsed import NotationError
from runner.compiler.formats.yaml_reader import read_yaml
from runner.workflow.kinds import CONDITION_KEYS, TEMPLATE_KEYS

_NAME = re.compile(
    rf"""(?P<quoted>{STRING})
    | (?P<mark>\*\*|\*|`) (?P<marked>[^*`:]+) (?P<colon>:?) (?P=mark)
    | (?P<bare>[^\s:\uff1a()`"']+)""",
    re.VERBOSE,
)
NAME_LISTS = ("needs", "toolNames", "onFailure", "approvers")
_BULLET = re.compile(r"(?<=\n  )[*+\u2022\u25e6\u25aa\u2013\u2014] +")


def split_name(text: str) -> tuple[str, str] | None:
    """Split an item into its leading name, which may be quoted or bold, and the rest."""
    match = _NAME.match(straighten(text))
    if not match:
        return None
    name = read_string(match["quoted"]) if match["quoted"] else match["marked"] or match["bare"]
    return name, (match["colon"] or "") + text[match.end() :].lstrip(" ")


def split_field(text: str) -> tuple[str, str] | None:
    """The key of `key: value`, and the text of its value."""
    name, rest = split_name(text) or ("", "")
    return (name, rest[1:]) if rest.startswith((":", "\uff1a")) else None


def read_field(key: str, text: str, limits: Limits) -> Any:
    """The value of a field of a step or of the workflow."""
    code = sole_code(text)
    if key in CONDITION_KEYS:
        return _condition(key, text, code, limits)
    if key == "forEach":
        return _list_expression(text, code, limits)
    if key == "repeat" and code is not None:
        return as_template(straighten(code))
    if key == "undo" and code is not None:
        call = read_call(code)
        return {"tool": call.tool, "args": read_arguments(call.arguments, limits.max_nesting)}
    if key == "undo" and ":" not in text and text.strip():
        raise NotationError("write its call in backticks, as in: - undo: `refund(id=output.id)`")
    if key in ("repeat", "concurrency", "waitFor") and code is None:
        return _with_expressions(text, limits)
    if key in ("args", "output", *TEMPLATE_KEYS):
        return read_templated(text, limits)
    if key in NAME_LISTS:
        names = read_data(CODE_SPAN.sub(r"\g<code>", text), limits)
        if names is None and key == "approvers":
            return []  # That is refused, where null would let everyone answer.
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    if key == "judge" and text.strip()[:1].isalpha():
        return plain_prose(text)  # As YAML, a colon or a # in it would change its meaning.
    return read_data(text if code is None else code, limits)


def _condition(key: str, text: str, code: str | None, limits: Limits) -> Any:
    if code is not None:
        return as_template(straighten(code))
    condition = read_templated(text, limits)
    if not (isinstance(condition, bool) or (isinstance(condition, str) and "{{" in condition)):
        raise NotationError(f"put the condition in backticks, as in: - {key}: `count > 0`")
    return condition


def _with_expressions(text: str, limits: Limits) -> Any:
    """Read an object, given as sub-items or YAML, whose values may be expressions in backticks."""
    quoted = CODE_SPAN.sub(
        lambda span: write_json(as_template(straighten(span["code"].strip()))),
        _BULLET.sub("- ", text),
    )
    written = read_data(quoted, limits)
    if not (isinstance(written, list) and all(isinstance(item, dict) for item in written)):
        return written
    keys = [key for item in written for key in item]
    if len(set(keys)) < len(keys):
        raise NotationError(f'"{max(keys, key=keys.count)}" is given twice')
    return {key: value for item in written for key, value in item.items()}


def _list_expression(text: str, code: str | None, limits: Limits) -> str:
    source = read_templated(text, limits) if code is None else as_template(straighten(code))
    if not (isinstance(source, str) and "{{" in source):
        raise NotationError("put the list in backticks, as in: - forEach: `rows`")
    return source


def read_templated(text: str, limits: Limits) -> Any:
    code = sole_code(text)
    if code is not None:
        return read_value(straighten(code), limits.max_nesting)
    return text.strip() if text.strip().startswith("{{") else read_data(text, limits)


def read_data(text: str, limits: Limits) -> Any:
    """Read a YAML value. Most values are also JSON, which is read a hundred times faster."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return read_yaml(f"value: {text}\n", limits).document["value"]
    return read_json(text, limits).document
