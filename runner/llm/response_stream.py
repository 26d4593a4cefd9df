"""Reading the JSON objects of a response, whether it is server-sent events or a single body."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from runner.llm.model_errors import RequestFailure, failure_from_response, is_error
from runner.llm.structured_output import is_json

_STREAM_LINE = re.compile(r":|(data|event|id|retry|error):")
_DONE = "[DONE]"


def read_frames(chunks: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """The format is detected from the first line, as some servers send a wrong content type."""
    lines = _lines(chunks)
    first = next((line for line in lines if line.strip() and not line.startswith(":")), "")
    if not first:
        return
    everything = chain([first], lines)
    for text in _events(everything) if _STREAM_LINE.match(first) else ["\n".join(everything)]:
        if text == _DONE:
            return
        yield _frame(text)


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Split at newlines only. `str.splitlines` also splits at characters that JSON may hold."""
    rest = ""
    for text in codecs.iterdecode(chunks, "utf-8-sig", errors="replace"):
        first, *others = text.split("\n")
        rest += first
        for other in others:
            yield rest.removesuffix("\r")
            rest = other
    yield rest


def _events(lines: Iterable[str]) -> Iterator[str]:
    data = ""
    for line in lines:
        field, _, value = line.partition(":")
        if field == "error":
            raise failure_from_response(200, value, {})
        if field == "data":
            data = f"{data}\n{value}".strip()
        # An event ends at a blank line, or as soon as it is valid JSON, because some servers send
        # no blank lines.
        if data and (not line or data == _DONE or is_json(data)):
            yield data
            data = ""


def _frame(text: str) -> dict[str, Any]:
    try:
        frame = json.loads(text)
    except (ValueError, RecursionError):
        frame = None
    match frame:
        case dict() if not is_error(frame):
            return frame
        case dict() | [{"error": _}, *_]:
            raise failure_from_response(200, text, {})
    raise RequestFailure(f"sent something that is not a chat completion: {text}")
