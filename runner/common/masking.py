"""Secrets: reading them from this process's settings, and keeping their values out of text.

A message is *masked*, for good. Data is *sealed*: each secret in it becomes a mark from which
a worker that has the same secret gets the data back, and which everyone else sees as the mask.
"""

import base64
import hashlib
import hmac
import html
import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from dotenv import dotenv_values

from runner.common.errors import InputError
from runner.common.settings import ENV_PREFIX

SECRET_PREFIX = f"{ENV_PREFIX}SECRET_"
MASK = "***"
SHORTEST_ANYWHERE = 6
"""A shorter value is masked only as a word of its own, or it would be found all over."""
SHORTEST_FRAGMENT = 4

_ELLIPSIS = re.compile(r"( ?(?:…|\.\.\.) ?)")
_SEAL = re.compile(r"\*\*\*\{(\w+)#([0-9a-f]{12})(=?)\}", re.ASCII)
"""The secret's name, a digest of its spelling, and `=` if it stood as a number."""


def shown(text: str) -> str:
    """Sealed text or JSON as people and models see it."""
    return _SEAL.sub(MASK, text) if "***{" in text else text


def sealed_names(text: str) -> list[str]:
    return [name for name, *_ in _SEAL.findall(text)] if "***{" in text else []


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
        self._owners: dict[str, tuple[str, str]] = {}
        """The name and the value of the secret that each spelling is of."""
        self._spellings: list[str] = []
        self._any = _SEAL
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
        self.include(values)
        self._values, self._stamp = values, stamp

    def include(self, values: Mapping[str, str]) -> None:
        """Keep these out of text too."""
        added = {one: (name, v) for name, v in values.items() for one in _spellings(v)}
        self._owners = owners = added | self._owners
        spellings = sorted(owners, key=lambda one: (-len(one), one))
        self._any = re.compile("|".join([_SEAL.pattern, *map(_pattern, spellings)]))
        self._in_json = [json.dumps(one)[1:-1] for one in spellings]
        self._spellings = spellings

    @property
    def are_known(self) -> bool:
        """Whether there is anything to mask."""
        return bool(self._spellings)

    def get(self, name: str) -> str | None:
        return self._values.get(name.upper())

    def mask(self, text: str) -> str:
        """Mask a message, in which a secret may have been cut short at an ellipsis."""
        if not self._spellings:
            return shown(text)
        parts = _ELLIPSIS.split(self.mask_value(text))
        for place in range(1, len(parts), 2):
            before, after = parts[place - 1], parts[place + 1]
            if size := max(_overlap(before, one) for one in self._spellings):
                parts[place - 1] = before[:-size] + MASK
            if size := max(_overlap(one, after) for one in self._spellings):
                parts[place + 1] = MASK + after[size:]
        return "".join(parts)

    def mask_value(self, value: Any) -> Any:
        """Copy a JSON value, with its texts and keys masked."""
        return self._replaced(value, lambda *_: MASK)

    def mask_json(self, text: str) -> str:
        """Mask what `json.dumps` wrote. Replacing in the text itself could break its syntax."""
        return self._replaced_in_json(shown(text), lambda *_: MASK)

    def seal(self, text: str) -> str:
        """Seal what `json.dumps` wrote. What is sealed already stays as it is."""
        return self._replaced_in_json(text, self._seal_of)

    def unseal(self, text: str) -> Any:
        """The value of sealed JSON. The mark of a secret that is not known here stays in it."""
        if not sealed_names(text):
            return json.loads(text)
        known = {_digest(value, one): one for one, (_, value) in self._owners.items()}

        def spelling(mark: re.Match[str]) -> str:
            return json.dumps(known[mark[2]])[1:-1] if mark[2] in known else mark[0]

        def number(mark: re.Match[str]) -> str:
            return (
                known[mark[2]]
                if mark[3] and known.get(mark[2], "").lstrip("-").isdecimal()
                else mark[0]
            )

        numbered = re.sub(rf'(?<!\\)"{_SEAL.pattern}"', number, text)
        return json.loads(_SEAL.sub(spelling, numbered))

    def _seal_of(self, spelling: str, is_number: bool) -> str:
        if spelling not in self._owners:
            return spelling
        name, value = self._owners[spelling]
        name = re.sub(r"\W", "_", name, flags=re.ASCII) or "_"
        return f"{MASK}{{{name}#{_digest(value, spelling)}{'=' * is_number}}}"

    def _replaced_in_json(self, text: str, by: Callable[[str, bool], str]) -> str:
        if not any(one in text for one in self._in_json):
            return text
        return json.dumps(self._replaced(json.loads(text), by), separators=(",", ":"))

    def _replaced(self, value: Any, by: Callable[[str, bool], str]) -> Any:
        match value:
            case str():
                return self._any.sub(lambda found: by(found[0], False), value)
            case list():
                return [self._replaced(item, by) for item in value]
            case dict():
                return {self._replaced(key, by): self._replaced(v, by) for key, v in value.items()}
            case int() if len(digits := str(value)) >= SHORTEST_ANYWHERE:
                return by(digits, True) if digits in self._owners else value
        return value


def _pattern(spelling: str) -> str:
    text = re.escape(spelling)
    return text if len(spelling) >= SHORTEST_ANYWHERE else rf"(?<![^\W_]){text}(?![^\W_])"


def _digest(value: str, spelling: str) -> str:
    return hmac.digest(_key(value), spelling.encode(errors="surrogatepass"), "sha256")[:6].hex()


@lru_cache(maxsize=1024)
def _key(value: str) -> bytes:
    """Slow to work out, so that a mark is a poor way to try guesses at a password."""
    data = value.encode(errors="surrogatepass")
    return hashlib.scrypt(data, salt=b"briefrun", n=2**14, r=8, p=1)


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
