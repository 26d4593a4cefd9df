"""YAML 1.2 as plain JSON values, with the line of every key and item.

ruamel.yaml does the parsing, but the values are built here from its events. That way the limits
apply while reading, and unquoted text becomes only null, a boolean or a number, never a date.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from runner.common.settings import ENV_PREFIX, Limits
from runner.common.wording import Place, quoted
from runner.compiler.brief.typography import (
    DOUBLE_QUOTES,
    HARD_SPACES,
    SINGLE_QUOTES,
    plain_line_ends,
    straighten,
)
from runner.compiler.formats.json_reader import repeated_key
from runner.compiler.formats.parsed import NotationError, Parsed
from runner.workflow.validation import too_many_steps
from runner.workflow.values import MOST_DIGITS, too_deep, too_large

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Digits with a leading zero stay text: they are a postcode or an id far more often than not.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]*)|0o[0-7]+|0x[0-9a-fA-F]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_LAYOUT = re.compile(rf"^[-\t {HARD_SPACES}]+|(?<=:)[{HARD_SPACES}]", re.MULTILINE)
_CURLY_VALUE = re.compile(
    rf"(^ *(?:- +)*|[:,] +|[\[{{] *)"
    rf"([{DOUBLE_QUOTES}][^{DOUBLE_QUOTES}\n]*+[{DOUBLE_QUOTES}]"
    rf"|[{SINGLE_QUOTES}](?:[^{SINGLE_QUOTES}\n]|\u2019(?=\w))*+[{SINGLE_QUOTES}])"
    rf"(?= *(?:[,:\]}}#]|$))",
    re.MULTILINE,
)
_HARD_SPACE = re.compile(f"[{HARD_SPACES}]")


class _TypographyError(NotationError):
    """The text cannot be read, but perhaps can be once curly quotes and odd spaces are replaced."""


class _Anchored(NamedTuple):
    value: Any
    size: int


def read_yaml(text: str, limits: Limits) -> Parsed:
    text = plain_line_ends(text)
    try:
        return _Builder(text, limits, refuse_typeset=True).build()
    except _TypographyError:
        text = _without_tabs(_LAYOUT.sub(lambda match: _HARD_SPACE.sub(" ", match[0]), text))
        text = _CURLY_VALUE.sub(lambda match: match[1] + straighten(match[2]), text)
        return _Builder(text, limits, refuse_typeset=False).build()


def _without_tabs(text: str) -> str:
    """Accept indents made of tabs, but not mixed with spaces, where a tab's width is a guess."""
    tab = re.search(r"^ *\t[ \t]*+[^\s#]", text, re.MULTILINE)
    if tab and re.search(r"^ +[^\s#]", text, re.MULTILINE):
        line = text.count("\n", 0, tab.start()) + 1
        raise NotationError("this line is indented with a tab, and others with spaces", line)
    return _LAYOUT.sub(lambda match: match[0].expandtabs(2), text)


class _Builder:
    """Builds values from events. With `refuse_typeset`, curly quotes and odd spaces raise too."""

    def __init__(self, text: str, limits: Limits, *, refuse_typeset: bool) -> None:
        self._events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self._limits = limits
        self._refuse_typeset = refuse_typeset
        self._lines: dict[Place, int] = {(): 1}
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0

    def build(self) -> Parsed:
        document = None
        try:
            for event in self._events:
                if not isinstance(event, events.DocumentStartEvent):
                    continue
                root = next(self._events)
                if document is None:
                    document = self._value(root, ())
                elif not isinstance(root, events.ScalarEvent) or root.value:
                    raise NotationError("a file may hold only one document", _line(event))
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            cause = " ".join(filter(None, [error.problem, error.context]))
            if "{{" in (mark.get_snippet() or ""):
                cause += ". Put a value that holds {{ … }} in quotes."
            raise _TypographyError(f"not valid YAML: {cause}", mark.line + 1) from None
        except (YAMLError, ValueError, OverflowError, AssertionError) as error:
            raise NotationError(f"not valid YAML: {str(error).splitlines()[0]}") from None
        return Parsed(document, self._lines)

    def _value(self, event: Any, place: Place) -> Any:
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"*{event.anchor} names no finished anchor. If it is text, quote it."
                raise NotationError(message, _line(event))
            self._grow(self._anchors[event.anchor].size, event)
            return self._anchors[event.anchor].value
        is_scalar = isinstance(event, events.ScalarEvent)
        if event.tag is not None and not (is_scalar and event.tag in _TEXT_TAGS):
            raise NotationError(f"the tag {event.tag} is not supported", _line(event))
        before = self._size
        self._grow(len(event.value) + 1 if is_scalar else 2, event)
        if is_scalar:
            value = self._scalar(event)
        elif len(place) >= self._limits.max_nesting:
            raise NotationError(too_deep(self._limits.max_nesting), _line(event))
        elif isinstance(event, events.SequenceStartEvent):
            value = self._sequence(place)
        else:
            value = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._size - before)
        return value

    def _grow(self, size: int, event: Any) -> None:
        self._size += size
        if self._size > (most := self._limits.max_workflow_bytes):
            cause = too_large(most, f"{ENV_PREFIX}MAX_WORKFLOW_BYTES")
            raise NotationError(f"with its aliases written out, this is {cause}", _line(event))

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _sequence(self, place: Place) -> list[Any]:
        items = []
        for index, event in enumerate(self._members()):
            if place == ("steps",) and index == self._limits.max_steps:
                raise NotationError(too_many_steps(self._limits), _line(event))
            self._lines[(*place, index)] = _line(event)
            items.append(self._value(event, (*place, index)))
        return items

    def _mapping(self, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._members():
            if not isinstance(event, events.ScalarEvent):
                message = "a key must be text. Put a value that starts with {{ in quotes."
                raise _TypographyError(message, _line(event))
            key = self._text(event)
            if (*place, key) in self._lines:
                raise NotationError(repeated_key(key, self._lines[(*place, key)]), _line(event))
            self._lines[(*place, key)] = _line(event)
            self._grow(len(key), event)
            value = self._value(next(self._events), (*place, key))
            if key != "<<" or event.style:
                own[key] = value
                continue
            for shared in value if isinstance(value, list) else [value]:
                if not isinstance(shared, dict):
                    raise NotationError("<< must be given a mapping to merge", _line(event))
                merged = shared | merged
        return merged | own

    def _text(self, event: Any) -> str:
        text: str = event.value
        if self._refuse_typeset and not event.style and not text.isascii():
            in_layout = _HARD_SPACE.match(text.lstrip("-")) or re.search(f":[{HARD_SPACES}]", text)
            if in_layout or _CURLY_VALUE.fullmatch(text):
                raise _TypographyError(f"{quoted(text)} looks typeset")
        # A character beyond U+FFFF may be escaped as two halves, as in JSON.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")

    def _scalar(self, event: Any) -> Any:
        text = self._text(event)
        if event.style or event.tag:
            return text
        if text in _WORDS:
            return _WORDS[text]
        if _INTEGER.fullmatch(text):
            if len(text) > MOST_DIGITS:
                raise NotationError(f"an integer of over {MOST_DIGITS:,} digits", _line(event))
            return int(text, 0)
        if _NOT_FINITE.fullmatch(text):
            return float(text.replace(".", ""))
        return float(text) if _FLOAT.fullmatch(text) else text


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
