"""Reading a call such as `id = tool(a=1)` into document values, and writing it back."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jinja2 import nodes

from runner.common.wording import quoted, shorten
from runner.compiler.brief.typography import DOUBLE_QUOTES, SINGLE_QUOTES, STRING, straighten
from runner.compiler.formats.parsed import NotationError
from runner.workflow.templates import TemplateError, parse
from runner.workflow.values import MOST_DIGITS, too_deep

_CALL = re.compile(r"(?:([^=()]++)=\s*)?([^\s=()]++)\s*(\(.*)", re.DOTALL)
_TOKEN = re.compile(rf"{STRING}|[\"'()\[\]{{}},]", re.DOTALL)
_ARGUMENT = re.compile(rf"({STRING}|[^\s\"'=()\[\]{{}}]++)\s*=(?!=)(.*)", re.DOTALL)
_PAIR = re.compile(rf"({STRING})\s*:(.*)", re.DOTALL)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_WORDS = {"true": True, "True": True, "false": False, "False": False} | dict.fromkeys(
    ("null", "none", "None")
)
_UNSAFE = re.compile(rf"[`{DOUBLE_QUOTES}{SINGLE_QUOTES}]|<(?=!--)|[^ -~\U00010000-\U0010ffff]")


class Call(NamedTuple):
    id: str | None
    tool: str
    arguments: str
    """The text from the opening bracket to the end."""


def read_call(code: str) -> Call:
    match = _CALL.fullmatch(straighten(code))
    if not match:
        raise NotationError(f"cannot read `{shorten(code)}`; write `id = tool(name=value)`")
    return Call(match[1] and match[1].strip(), match[2], match[3])


def read_arguments(code: str, max_nesting: int) -> dict[str, Any]:
    parts, rest = split_brackets(code)
    if rest.strip(" ;"):
        raise NotationError(f"nothing may follow the call, but {quoted(rest.strip())} does")
    arguments: dict[str, Any] = {}
    for part in parts:
        match = _ARGUMENT.fullmatch(part)
        if not match:
            raise NotationError(f"every argument needs its name: write name={shorten(part)}")
        name = read_string(match[1]) if match[1][0] in "\"'" else match[1]
        if name in arguments:
            raise NotationError(f"the argument {quoted(name)} is given twice")
        arguments[name] = read_value(match[2], max_nesting)
    return arguments


def is_named(argument: str) -> bool:
    return bool(re.match(rf"(?:{STRING}|\w[\w.-]*+)\s*=(?!=)", argument))


def split_brackets(code: str) -> tuple[list[str], str]:
    """Split `(a, [b, c]) rest` into the parts within its first brackets, and the rest."""
    expected: list[str] = []
    parts, start = [], 1
    for token in _TOKEN.finditer(code):
        mark = token[0]
        if mark in _CLOSING:
            expected.append(_CLOSING[mark])
        elif mark in ('"', "'"):
            raise NotationError(f"the quote in {shorten(code[token.start() :])} is never closed")
        elif mark in (")", "]", "}") and mark != (wanted := expected.pop()):
            raise NotationError(f'"{wanted}" was expected before "{mark}" in {shorten(code)}')
        if not expected or (mark == "," and len(expected) == 1):
            parts.append(code[start : token.start()].strip())
            start = token.end()
        if not expected:
            return parts if parts[-1] else parts[:-1], code[start:]
    raise NotationError(f'"{expected[-1]}" is missing from {shorten(code)}')


def read_value(code: str, max_nesting: int, depth: int = 0) -> Any:
    """Literals become themselves, also within lists and objects; the rest become templates."""
    code = code.strip()
    if not code:
        raise NotationError("a value is missing")
    if depth > max_nesting:
        raise NotationError(too_deep(max_nesting))
    if code in _WORDS:
        return _WORDS[code]
    if _NUMBER.fullmatch(code) and len(code.lstrip("-")) <= MOST_DIGITS:
        return json.loads(code)
    if re.fullmatch(STRING, code, re.DOTALL):
        return read_string(code)
    if code.startswith(("[", "{")) and not code.startswith("{{"):
        parts, rest = split_brackets(code)
        if not rest and code[0] == "[":
            return [read_value(part, max_nesting, depth + 1) for part in parts]
        if not rest and all(map(_PAIR.fullmatch, parts)):
            return {key: read_value(item, max_nesting, depth + 1) for key, item in _pairs(parts)}
    return as_template(code)


def _pairs(parts: list[str]) -> Iterator[tuple[str, str]]:
    seen = set()
    for pair in filter(None, map(_PAIR.fullmatch, parts)):
        if (key := read_string(pair[1])) in seen:
            raise NotationError(f"the key {quoted(key)} is given twice")
        seen.add(key)
        yield key, pair[2]


def as_template(code: str) -> str:
    return code if code.startswith("{{") else f"{{{{ {code} }}}}"


def read_string(literal: str) -> str:
    """The text in a quoted string, whose escapes are those of templates."""
    if "\\" not in literal:
        return literal[1:-1]
    try:
        constant = parse(as_template(literal)).expression
    except TemplateError:
        constant = None
    if not isinstance(constant, nodes.Const):
        raise NotationError(f"{shorten(literal)} has a bad escape; write a backslash as \\\\")
    return str(constant.value)


def write_arguments(arguments: dict[str, Any]) -> str:
    return ", ".join(
        f"{write_name(name)}={write_value(value)}" for name, value in arguments.items()
    )


def write_name(name: str) -> str:
    return name if re.fullmatch(r"[^\W_][\w.-]*", name) else write_json(name)


def write_value(value: Any) -> str:
    """The inverse of `read_value`."""
    if isinstance(value, dict):
        pairs = (f"{write_json(key)}: {write_value(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(write_value, value))}]"
    code = bare_expression(value)
    if code and not code.startswith(("[", "{")) and read_value(code, 1) == value:
        return code
    return write_json(value)


def bare_expression(value: Any) -> str | None:
    """The inside of a lone `{{ … }}`, if it can stand in backticks as one argument."""
    if not (isinstance(value, str) and value.startswith("{{ ") and value.endswith(" }}")):
        return None
    code = value[3:-3]
    try:
        is_one_part = split_brackets(f"({code})") == ([code], "")
        read_value(code, 1)
    except NotationError:
        return None
    is_safe = _escape(code) == code and not code.startswith(("{{", "="))
    return code if is_one_part and is_safe else None


def write_json(value: Any) -> str:
    """JSON on one line, with nothing in it that Markdown or the reader would alter."""
    return _escape(json.dumps(value, ensure_ascii=False))


def _escape(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        char = match[0]
        is_harmless = char.isprintable() and char not in f"`<{DOUBLE_QUOTES}{SINGLE_QUOTES}"
        return char if is_harmless else f"\\u{ord(char):04x}"

    return _UNSAFE.sub(escaped, text)
