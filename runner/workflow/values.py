"""Values that can be stored: plain JSON, within the limits."""

import dataclasses
import hashlib
import json
import math
import os
import re
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel
from pydantic_core import to_jsonable_python

from runner.common.errors import InputError, TooLargeError
from runner.common.file_values import File, blob_of
from runner.common.masking import escape_marks
from runner.common.references import LargeValue, reference
from runner.common.settings import ENV_PREFIX, Limits
from runner.common.wording import Place, shorten, spell_place

MOST_DIGITS = 4300
"""Python's `json` refuses to read a longer integer."""
INTEGER_BOUND: int = 10**MOST_DIGITS

_ascii_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_unicode_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode

_FILE = os.urandom(16).hex()
"""A file is first encoded as a text that begins with this, which no data does."""
_FILE_IN_JSON = re.compile(rf'"{_FILE}(\d+)"')
_WORTH_REMEMBERING = 4096

StoreFile = Callable[[File | bytes], File]


class UnstorableError(Exception):
    """A value is not plain JSON, or is over a limit."""

    def __init__(self, cause: str, *, has_place: bool = True) -> None:
        super().__init__(cause)
        self.cause = cause
        self.place: Place = ()
        self._has_place = has_place

    def within(self, key: str | int) -> None:
        if self._has_place:
            self.place = (key, *self.place)


class OversizeError(UnstorableError):
    pass


def encode_value(
    value: Any,
    limits: Limits,
    what: str,
    size_limit: str = "max_payload_bytes",
    store_file: StoreFile | None = None,
) -> str:
    """Return compact ASCII JSON, or raise `InputError` saying why `what` cannot be stored."""
    try:
        return encode(value, limits, size_limit, store_file)
    except UnstorableError as error:
        place = f" at {spell_place(error.place)}" if error.place else ""
        kind = TooLargeError if isinstance(error, OversizeError) else InputError
        raise kind(f"{what}{place}: {error.cause}") from None


def encode_result(
    value: Any, limits: Limits, what: str, store_file: StoreFile | None = None
) -> str:
    """The same for what a step gives, which may be large enough for the blob store."""
    is_raised = limits.max_payload_bytes > limits.max_value_bytes
    size_limit = "max_payload_bytes" if is_raised else "max_value_bytes"
    return encode_value(value, limits, what, size_limit, store_file)


def encode(
    value: Any,
    limits: Limits,
    size_limit: str = "max_payload_bytes",
    store_file: StoreFile | None = None,
) -> str:
    """Return compact ASCII JSON; `size_limit` names the field of `limits` that bounds it."""
    most = getattr(limits, size_limit)
    try:
        plain = (walk := _Walk(most, limits.max_nesting, store_file)).plain(value)
        text = _ascii_json(plain)
        if len(text) > most and len(_unicode_json(plain).encode(errors="replace")) > most:
            raise _NoRoomError
    except _NoRoomError:
        cause = too_large(most, ENV_PREFIX + size_limit.upper())
        raise OversizeError(cause, has_place=False) from None
    if walk.references:
        text = _FILE_IN_JSON.sub(lambda found: walk.references[int(found[1])], text)
    return escape_marks(text)


def digest_of(value: Any) -> str:
    """A hash of a JSON value that does not depend on the order of its keys."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def most_read(limits: Limits) -> int:
    """The most bytes that a built-in tool takes into memory from a server or a program."""
    return max(limits.max_results_bytes, limits.max_payload_bytes)


def too_large(most: int, setting: str) -> str:
    return f"larger than the limit of {most:,} bytes ({setting})"


def too_deep(most: int) -> str:
    return f"nested deeper than the limit of {most} levels ({ENV_PREFIX}MAX_NESTING)"


class _NoRoomError(Exception):
    pass


class _Walk:
    """Copies a value as plain JSON, and stops as soon as it is sure to be too large."""

    def __init__(self, room: int, max_nesting: int, store_file: StoreFile | None) -> None:
        self.references: list[str] = []
        self._store_file = store_file
        self._copied: dict[tuple[int, int], tuple[Any, Any, int]] = {}
        """Each large part, its copy and its size, so that repeating one takes no time or memory."""
        self._room = room
        self._max_nesting = max_nesting
        self._parents: list[int] = []

    def plain(self, value: Any) -> Any:
        kind = type(value)
        if kind is str:
            self._room -= len(value) + 2
        elif kind is int:
            if not -INTEGER_BOUND < value < INTEGER_BOUND:
                raise UnstorableError(f"an integer of over {MOST_DIGITS:,} digits; make it text")
            self._room -= value.bit_length() // 4 + 1
        elif kind is float:
            if not math.isfinite(value):
                raise UnstorableError(f"{value} is not a JSON number; use null or text")
            self._room -= 3
        elif value is None or kind is bool:
            self._room -= 4
        elif kind is dict or kind is list:
            return self._container(value, id(value))
        elif isinstance(value, File | bytes | bytearray | memoryview):
            return self.plain(self._file(value))
        else:
            simpler = _simplify(value, self._file)
            if type(simpler) in (dict, list):
                return self._container(simpler, id(value))
            return self.plain(simpler)
        if self._room < 0:
            raise _NoRoomError
        return value

    def _file(self, given: File | bytes | bytearray | memoryview) -> str:
        file = given if isinstance(given, File) else bytes(given)
        if not (isinstance(file, File) and blob_of(file)):
            if self._store_file is None:
                what = "a new File is" if isinstance(file, File) else "bytes are"
                raise UnstorableError(f"{what} not JSON, and only a tool can return that")
            file = self._store_file(file)
        blob = blob_of(file)
        assert blob
        self.references.append(reference(blob, _ascii_json(file.name)))
        return f"{_FILE}{len(self.references) - 1}"

    def _container(self, value: Any, identity: int) -> Any:
        room, place = self._room, (id(value), len(self._parents))
        if place in self._copied:
            _, copy, size = self._copied[place]
            self._room -= size
            if self._room < 0:
                raise _NoRoomError
            return copy
        if len(self._parents) == self._max_nesting:
            looped = len({*self._parents, identity}) <= len(self._parents)
            cause = "it contains itself" if looped else too_deep(self._max_nesting)
            raise UnstorableError(cause, has_place=False)
        self._room -= len(value) + 1
        if self._room < len(value):
            raise _NoRoomError
        self._parents.append(identity)
        copy = self._object(value) if type(value) is dict else self._array(value)
        self._parents.pop()
        if room - self._room > _WORTH_REMEMBERING:
            self._copied[place] = value, copy, room - self._room
        return copy

    def _array(self, value: list[Any]) -> list[Any]:
        copy = []
        try:
            for item in value:
                copy.append(self.plain(item))
        except UnstorableError as error:
            error.within(len(copy))
            raise
        return copy

    def _object(self, value: dict[Any, Any]) -> dict[str, Any]:
        copy = {}
        for key, item in value.items():
            if not isinstance(key, str):
                shown = shorten(repr(key)) if isinstance(key, float | bytes | None) else None
                raise UnstorableError(f"keys must be text, not {shown or type(key).__name__}")
            self._room -= len(key) + 3
            try:
                copy[key] = self.plain(item)
            except UnstorableError as error:
                error.within(key)
                raise
        return copy


def _simplify(value: Any, stand_in: Callable[[File], str]) -> Any:
    """Convert a Python object one level towards its usual JSON form."""
    match value:
        case Enum():
            return value.value
        case str():
            return str.__str__(value)
        case int():
            return int(value)
        case float():
            return float(value)
        case list() | tuple():
            return list(value)
        case LargeValue():
            raise UnstorableError(
                "this is only the start of a large value; Run.output gives it all"
            )
        case Mapping():
            return dict(value)
        case PurePath() | UUID() | Decimal() | AnyUrl():
            return str(value)
        case date() | time() | timedelta():
            return to_jsonable_python(value)
        case BaseModel():
            try:
                return value.model_dump(mode="json", by_alias=True, context={File: stand_in})
            except ValueError as error:
                raise UnstorableError(f"{type(value).__name__} has no JSON form: {error}") from None
        case set() | frozenset():
            raise UnstorableError("a set is not JSON; make it a list, with sorted()")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise UnstorableError(
        f"a value of type {type(value).__name__} is not JSON; "
        "use text, numbers, booleans, None, lists and dicts"
    )
