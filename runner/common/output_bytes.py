"""An output as the command line and the web server give it: its start, or all of it as bytes."""

import json
from collections.abc import Iterator
from typing import Any

from runner.common.file_values import CHUNK, File
from runner.common.json_output import as_json
from runner.common.references import LargeValue


def start_of(shown: Any, most: int) -> tuple[str, int]:
    """The text to show, and the size of the whole if that is not all of it."""
    if isinstance(shown, LargeValue):
        return f"{shown['start']}…", shown["size"]
    text = shown if isinstance(shown, str) else as_json(shown, ascii=False)
    if len(text) <= most:
        return text, 0
    whole = text if text is shown else json_text(shown)
    return f"{text[: most - 1]}…", len(whole.encode(errors="replace"))


def as_file(value: Any) -> File | None:
    if isinstance(value, bytes):
        return File(value)
    return value if isinstance(value, File) else None


def text_chunks(text: str) -> Iterator[bytes]:
    starts = range(0, len(text), CHUNK)
    return (text[at : at + CHUNK].encode(errors="backslashreplace") for at in starts)


def json_text(value: Any, indent: int | None = None) -> str:
    """Bytes within it are described as a file is, since JSON cannot hold them."""
    return json.dumps(
        value, indent=indent, ensure_ascii=False, default=lambda data: dict(File(data))
    )
