"""Reading secrets from this process's settings, and keeping their values out of text.

A message is *masked*: each secret in it is replaced by `***`, for good. Data is *sealed*: each
secret in it is replaced by a mark, such as `***{DB#728055a08b16}`. A worker that has the same
secret can restore the data from the mark, and everyone else sees `***`.

Data may itself hold text that looks like a mark. In stored JSON its opening brace is written as a
Unicode escape, so it decodes unchanged but never matches as a mark.
"""

import base64
import hashlib
import hmac
import html
import json
import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from dotenv import dotenv_values

from runner.common.errors import InputError
from runner.common.references import as_shown, decode, has_large_values
from runner.common.settings import ENV_PREFIX

SECRET_PREFIX = f"{ENV_PREFIX}SECRET_"
MASK = "***"
SHORTEST_ANYWHERE = 6
"""A shorter secret is masked only where it is a whole word, or it would match everywhere."""
SHORTEST_FRAGMENT = 4

_NEVER = "(?!)"
_ELLIPSIS = re.compile(r"( ?(?:…|\.\.\.) ?)")
_MARK = re.compile(r"\*\*\*\{(\w+)#([0-9a-f]{12})(=?)\}", re.ASCII)
"""Its groups are the secret's name, a digest of its spelling, and `=` if it was a JSON number."""
_ESCAPED_START = MASK + r"\u007b"
_MISSING = os.urandom(6).hex()
"""The digest that `unseal` puts in a mark it cannot restore. It is random, so no data has it."""
_STRING_OR_NUMBER = re.compile(r'"((?:[^"\\]++|\\.)*+)"|[-0-9][-+.0-9eE]*|\t[^\t]*\t')
"""The last choice passes over the part of a reference that says where its blob is."""


def mask_marks(text: str) -> str:
    """Turn each mark in sealed JSON into the mask, which is what people and models see."""
    return _MARK.sub(MASK, text) if "***{" in text else text


def escape_marks(text: str) -> str:
    """Make sure that nothing in freshly encoded JSON is later taken for a mark."""
    return _MARK.sub(lambda mark: _escaped(mark[0]), text) if "***{" in text else text


def keep_marks(text: str, sealed: str) -> str:
    """Undo `escape_marks` for the marks of `sealed`, in JSON that was copied from it as it is."""
    for mark in {found[0] for found in _MARK.finditer(sealed)}:
        text = text.replace(_escaped(mark), mark)
    return text


def sealed_names(text: str) -> list[str]:
    """The names of the secrets that have a mark in sealed JSON."""
    return [name for name, *_ in _MARK.findall(text)] if "***{" in text else []


def missing_secrets(value: Any) -> list[str]:
    """The names of the secrets that `unseal` could not put back into this part of its result."""
    return [name for name, digest, _ in _MARK.findall(json.dumps(value)) if digest == _MISSING]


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
        """For each spelling, the name and the value of its secret."""
        self._spellings: list[str] = []
        self._any_spelling = re.compile(_NEVER)
        self._in_json: list[str] = []
        self._checked_at = -math.inf
        self.refresh()

    def refresh(self, unless_since: float = math.inf) -> None:
        """Read them again if `.env` has changed. The steps of one batch need only one look."""
        if self._checked_at > unless_since:
            return
        began = time.monotonic()
        if _file_stamp(self._file) != self._stamp:
            with self._reading:
                if (stamp := _file_stamp(self._file)) != self._stamp:
                    self._load(stamp)
        self._checked_at = began

    def _load(self, stamp: tuple[int, ...]) -> None:
        values = _secrets_among(_read(self._file) if stamp else {}) | _secrets_among(os.environ)
        self.include(values)
        self._values, self._stamp = values, stamp

    def include(self, values: Mapping[str, str]) -> None:
        """Mask and seal these values too, though templates cannot read them."""
        added = {one: (name, v) for name, v in values.items() for one in _spellings(v)}
        self._owners = owners = added | self._owners
        spellings = sorted(owners, key=lambda one: (-len(one), one))
        self._any_spelling = re.compile(f"({'|'.join(map(_pattern, spellings)) or _NEVER})")
        self._in_json = [json.dumps(one)[1:-1] for one in spellings]
        self._spellings = spellings

    @property
    def are_known(self) -> bool:
        """Whether there is anything to mask."""
        return bool(self._spellings)

    @property
    def spellings(self) -> list[str]:
        return self._spellings

    @property
    def known(self) -> list[tuple[str, str]]:
        """The name and the value of all that it masks, for a child process to `include`."""
        return list(dict.fromkeys(self._owners.values()))

    def digest_of(self, spelling: str) -> str:
        """The digest in the mark of a spelling."""
        return _digest(self._owners[spelling][1], spelling)

    def get(self, name: str) -> str | None:
        return self._values.get(name.upper())

    def mask(self, text: str) -> str:
        """Mask a message, in which a secret may have been cut short at an ellipsis."""
        if not self._spellings:
            return mask_marks(text)
        parts = _ELLIPSIS.split(self.mask_value(text))
        for place in range(1, len(parts), 2):
            before, after = parts[place - 1], parts[place + 1]
            if size := max(_overlap(before, one) for one in self._spellings):
                parts[place - 1] = before[:-size] + MASK
            if size := max(_overlap(one, after) for one in self._spellings):
                parts[place + 1] = MASK + after[size:]
        return "".join(parts)

    def mask_value(self, value: Any) -> Any:
        """Copy a JSON value, with the secrets and marks in its texts and keys masked."""
        match value:
            case str():
                return self._any_spelling.sub(MASK, mask_marks(value))
            case list():
                return [self.mask_value(item) for item in value]
            case dict():
                return {self.mask_value(key): self.mask_value(v) for key, v in value.items()}
            case int() if self._is_secret_number(str(value)):
                return MASK
        return value

    def mask_json(self, text: str) -> str:
        """Mask stored JSON. The result is plain JSON, with only the start of a large value."""
        return as_shown(self._replace_in_json(mask_marks(text), lambda *_: MASK))

    def seal(self, text: str) -> str:
        """Seal JSON that has been through `escape_marks`. Sealing it again changes nothing."""
        return self._replace_in_json(text, self._mark_for)

    def unseal(self, text: str) -> Any:
        """Decode sealed JSON. `missing_secrets` finds the parts that could not be restored."""
        if has_large_values(text):  # Or its start would pass for the value.
            raise InputError("a value in the blob store cannot be used here")
        if not sealed_names(text):
            return decode(text)
        known = {_digest(value, one): one for one, (_, value) in self._owners.items()}

        def as_text(mark: re.Match[str]) -> str:
            if mark[2] in known:
                return json.dumps(known[mark[2]])[1:-1]
            return f"{MASK}{{{mark[1]}#{_MISSING}}}"

        def as_number(mark: re.Match[str]) -> str:
            digits = known.get(mark[2], "")
            return digits if mark[3] and digits.lstrip("-").isdecimal() else mark[0]

        with_numbers = re.sub(rf'(?<!\\)"{_MARK.pattern}"', as_number, text)
        return decode(_MARK.sub(as_text, with_numbers))

    def _mark_for(self, spelling: str, is_number: bool) -> str:
        name, value = self._owners[spelling]
        name = re.sub(r"\W", "_", name, flags=re.ASCII) or "_"
        return f"{MASK}{{{name}#{_digest(value, spelling)}{'=' * is_number}}}"

    def _is_secret_number(self, text: str) -> bool:
        return len(text) >= SHORTEST_ANYWHERE and text in self._owners and text[1:].isdecimal()

    def _replace_in_json(self, text: str, replace: Callable[[str, bool], str]) -> str:
        """Work one token at a time, since decoding the whole would confuse marks with data."""
        if _ESCAPED_START not in text and not any(one in text for one in self._in_json):
            return text

        def in_text(encoded: str) -> str:
            parts = self._any_spelling.split(json.loads(f'"{encoded}"'))
            parts[::2] = [escape_marks(json.dumps(part)[1:-1]) for part in parts[::2]]
            parts[1::2] = [replace(spelling, False) for spelling in parts[1::2]]
            return "".join(parts)

        def in_token(token: re.Match[str]) -> str:
            if (inside := token[1]) is None:
                is_secret = self._is_secret_number(token[0])
                return f'"{replace(token[0], True)}"' if is_secret else token[0]
            parts, start = [], 0
            for mark in _MARK.finditer(inside):
                parts += [in_text(inside[start : mark.start()]), mark[0]]
                start = mark.end()
            return f'"{"".join(parts)}{in_text(inside[start:])}"'

        return _STRING_OR_NUMBER.sub(in_token, text)


def _escaped(mark: str) -> str:
    return mark.replace("***{", _ESCAPED_START)


def _pattern(spelling: str) -> str:
    text = re.escape(spelling)
    return text if len(spelling) >= SHORTEST_ANYWHERE else rf"(?<![^\W_]){text}(?![^\W_])"


def _digest(value: str, spelling: str) -> str:
    return hmac.digest(_derived_key(value), spelling.encode(errors="surrogatepass"), "sha256")[
        :6
    ].hex()


@lru_cache(maxsize=1024)
def _derived_key(value: str) -> bytes:
    """A slow hash, so that a stored mark is of little use for guessing a password."""
    data = value.encode(errors="surrogatepass")
    return hashlib.scrypt(data, salt=b"briefrun", n=2**14, r=8, p=1)


def _file_stamp(file: Path) -> tuple[int, ...]:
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


def _secrets_among(settings: Mapping[str, str | None]) -> dict[str, str]:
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
    """The Base64 characters that depend only on `data`, for each of its three alignments."""
    for offset in range(3):
        first, last = (offset * 8 + 5) // 6, (offset + len(data)) * 8 // 6
        yield base64.b64encode(bytes(offset) + data).decode()[first:last]


def _overlap(left: str, right: str) -> int:
    """The length of the longest suffix of `left` that starts `right`, or 0 if it is short."""
    head = right[:SHORTEST_FRAGMENT]
    start = left.find(head, max(len(left) - len(right), 0))
    while len(head) == SHORTEST_FRAGMENT and start >= 0:
        if right.startswith(left[start:]):
            return len(left) - start
        start = left.find(head, start + 1)
    return 0
