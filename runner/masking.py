"""Secrets: reading them from this process's settings, and keeping their values out of text."""

import base64
import html
import json
import os
import re
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from dotenv import dotenv_values

from runner.errors import InputError
from runner.settings import ENV_PREFIX

SECRET_PREFIX = f"{ENV_PREFIX}SECRET_"
MASK = "***"
SHORTEST_ANYWHERE = 6
"""A shorter value is masked only as a word of its own, or it would be found all over."""
SHORTEST_FRAGMENT = 4

_ELLIPSIS = re.compile(r"( ?(?:…|\.\.\.) ?)")


def mask(text: str) -> str:
    """`text` without the secrets of this process's environment and `.env` file."""
    return Secrets().mask(text)


class Secrets:
    """The `BRIEFRUN_SECRET_` settings. Safe across threads.

    A value that has been replaced in `.env` stays masked, as a call may still be using it.
    """

    def __init__(self) -> None:
        self._file = Path(".env").absolute()
        self._reading = threading.Lock()
        self._stamp: tuple[int, ...] | None = None
        self._values: dict[str, str] = {}
        self._spellings: list[str] = []
        self._in_json: list[str] = []
        self.refresh()

    def refresh(self) -> None:
        """Read them again if `.env` has changed."""
        if _stamp_of(self._file) == self._stamp:  # Every step asks, so not behind the lock.
            return
        with self._reading:
            if (stamp := _stamp_of(self._file)) != self._stamp:
                self._load(stamp)

    def _load(self, stamp: tuple[int, ...]) -> None:
        values = _among(_read(self._file) if stamp else {}) | _among(os.environ)
        spellings = {*self._spellings, *(s for v in values.values() for s in _spellings(v))}
        self._spellings = sorted(spellings, key=lambda one: (-len(one), one))
        self._in_json = [json.dumps(one)[1:-1] for one in self._spellings]
        self._values, self._stamp = values, stamp

    @property
    def are_known(self) -> bool:
        """Whether there is anything to mask."""
        return bool(self._spellings)

    def get(self, name: str) -> str | None:
        return self._values.get(name.upper())

    def mask(self, text: str) -> str:
        """Mask a message, in which a secret may have been cut short at an ellipsis."""
        if not self._spellings:
            return text
        parts = _ELLIPSIS.split(self._mask_whole(text))
        for place in range(1, len(parts), 2):
            before, after = parts[place - 1], parts[place + 1]
            if size := max(_overlap(before, one) for one in self._spellings):
                parts[place - 1] = before[:-size] + MASK
            if size := max(_overlap(one, after) for one in self._spellings):
                parts[place + 1] = MASK + after[size:]
        return "".join(parts)

    def mask_value(self, value: Any) -> Any:
        """Copy a JSON value, with its texts and keys masked."""
        match value:
            case str():
                return self._mask_whole(value)
            case list():
                return [self.mask_value(item) for item in value]
            case dict():
                return {self._mask_whole(key): self.mask_value(v) for key, v in value.items()}
            case int() if len(digits := str(value)) >= SHORTEST_ANYWHERE:
                return MASK if digits in self._spellings else value
        return value

    def mask_json(self, text: str) -> str:
        """Mask what `json.dumps` wrote. Replacing in the text itself could break its syntax."""
        if not any(one in text for one in self._in_json):
            return text
        return json.dumps(self.mask_value(json.loads(text)), separators=(",", ":"))

    def _mask_whole(self, text: str) -> str:
        for one in self._spellings:
            if len(one) >= SHORTEST_ANYWHERE:
                text = text.replace(one, MASK)
            elif one in text:
                text = re.sub(rf"(?<![^\W_]){re.escape(one)}(?![^\W_])", MASK, text)
        return text


def _stamp_of(file: Path) -> tuple[int, ...]:
    try:
        found = file.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns


def _read(file: Path) -> Mapping[str, str | None]:
    try:
        return dotenv_values(file, encoding="utf-8-sig", interpolate=False)
    except (OSError, UnicodeError) as error:
        raise InputError(f".env: cannot be read as UTF-8 text: {error}") from None


def _among(settings: Mapping[str, str | None]) -> dict[str, str]:
    return {
        name.upper().removeprefix(SECRET_PREFIX): value
        for name, value in settings.items()
        if name.upper().startswith(SECRET_PREFIX) and value and value.strip()
    }


def _spellings(value: str) -> Iterator[str]:
    """The ways in which libraries quote a value in their errors and logs."""
    lines = (line.strip() for line in value.splitlines())
    yield from (line for line in lines if len(line) >= 2 * SHORTEST_ANYWHERE)
    for text in {value, value.strip()}:
        data, in_json = text.encode(errors="surrogateescape"), json.dumps(text)[1:-1]
        yield from (text, repr(text)[1:-1], repr(data)[2:-1], html.escape(text))
        yield from (
            in_json,
            in_json.replace("/", r"\/"),
            json.dumps(text, ensure_ascii=False)[1:-1],
        )
        yield from (quote(data), quote(data, safe=""), quote_plus(data))
        if len(data) >= SHORTEST_ANYWHERE:
            yield from _in_base64(data)


def _in_base64(data: bytes) -> Iterator[str]:
    """The characters that it alone decides, wherever it begins in what was encoded."""
    for offset in range(3):
        first, last = (offset * 8 + 5) // 6, (offset + len(data)) * 8 // 6
        yield base64.b64encode(bytes(offset) + data).decode()[first:last]


def _overlap(left: str, right: str) -> int:
    """The length of the longest end of `left` that begins `right`; 0 if it is too short to tell."""
    head = right[:SHORTEST_FRAGMENT]
    start = left.find(head, max(len(left) - len(right), 0))
    while len(head) == SHORTEST_FRAGMENT and start >= 0:
        if right.startswith(left[start:]):
            return len(left) - start
        start = left.find(head, start + 1)
    return 0
