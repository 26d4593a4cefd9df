"""JSON, with the line of every key and item."""

import json
import re
from dataclasses import dataclass
from typing import Any

from runner.common.settings import Limits
from runner.common.wording import Place, quoted
from runner.compiler.brief.typography import HARD_SPACES, INVISIBLES, plain_line_ends, straighten
from runner.compiler.formats.parsed import NotationError, Parsed
from runner.workflow.values import MOST_DIGITS, too_deep

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}},\n]|[^\s\[\]{{}},:"]+')
_STRAY_SPACE = re.compile(rf"({_STRING})|[{HARD_SPACES}{INVISIBLES}]")


def read_json(text: str, limits: Limits) -> Parsed:
    text = plain_line_ends(text)
    try:
        try:
            document = json.loads(text)
        except json.JSONDecodeError:
            text = _STRAY_SPACE.sub(lambda match: match[1] or " ", straighten(text))
            document = json.loads(text)
    except json.JSONDecodeError as error:
        raise NotationError(_explain(error), error.lineno) from None
    except RecursionError:
        raise NotationError(too_deep(limits.max_nesting)) from None
    except ValueError:
        raise NotationError(f"holds an integer of over {MOST_DIGITS:,} digits") from None
    return _with_lines(document, text, limits)


def _explain(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    if rest.startswith(("//", "/*", "#")):
        cause = "JSON has no comments; remove it, or use YAML"
    elif before.endswith(",") and rest.startswith(("]", "}")):
        cause = f'remove the comma before "{rest[0]}"'
    return f"not valid JSON at column {error.colno}: {cause}"


@dataclass
class _Container:
    place: Place
    next_index: int | None
    """`None` in an object."""


def _with_lines(document: Any, text: str, limits: Limits) -> Parsed:
    """Scan valid JSON for what `json` does not report: line numbers and duplicate keys."""
    parsed = Parsed(document, {(): 1})
    line, place = 1, Place()
    containers: list[_Container] = []
    starts_member = False
    for token in map(re.Match.group, _TOKEN.finditer(text)):
        if token == "\n":
            line += 1
            continue
        if token in ("]", "}"):
            containers.pop()
        elif starts_member:
            inner = containers[-1]
            if inner.next_index is None:
                place = (*inner.place, json.loads(token))
            else:
                place = (*inner.place, inner.next_index)
                inner.next_index += 1
            if place in parsed.lines and inner.next_index is None:
                raise NotationError(repeated_key(str(place[-1]), parsed.lines[place]), line)
            parsed.lines[place] = line
        if token in ("[", "{"):
            containers.append(_Container(place, 0 if token == "[" else None))
            if len(containers) > limits.max_nesting:
                raise NotationError(too_deep(limits.max_nesting), line)
        starts_member = token in ("[", "{", ",")
    return parsed


def repeated_key(key: str, first_line: int) -> str:
    return f"the key {quoted(key)} is given twice; the first is on line {first_line}"
