"""What the archive keeps so that a run can be found by a label, an input or its error.

A *term* is a digest of one label, or of one field of the input. Different values may share a term,
so whoever searches checks each run that it finds. A change here needs a migration.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

MOST_FIELDS = 100
MANY_FIELDS = 0
"""The one term of an input that has more fields than that. Every search by input reads its run."""
LONGEST_ERROR = 2000
"""In bytes. PostgreSQL refuses an entry of an index that is much larger."""

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,3})?")
# What differs between two errors of one cause: ids, times, and numbers other than HTTP's errors.
_VARIABLE_PARTS = re.compile(r"\b[0-9a-f-]{8,}\b|(?<!\d)(?![45]\d\d\b)\d+|(?<=[\w-])\d+")


def terms_of(labels: Mapping[str, str], input: Any) -> set[int]:
    fields = input.items() if isinstance(input, dict) else ()
    plain = [(name, value) for name, value in fields if not isinstance(value, list | dict)]
    terms = {label_term(*label) for label in labels.items()}
    if len(plain) > MOST_FIELDS:
        return terms | {MANY_FIELDS}
    return terms | {input_term(name, as_typed(value)) for name, value in plain}


def label_term(name: str, value: str) -> int:
    return _digest(f"label {name}={value}")


def input_term(name: str, typed: str) -> int:
    return _digest(f"input {name}={_plainest(typed)}")


def as_typed(value: object) -> str:
    """A value as it is written in `K=V`."""
    return value if isinstance(value, str) else json.dumps(value)


def has_field(input: Any, name: str, typed: str) -> bool:
    """Text must be the very same. A number may be written in any way, such as 7 or 7.0."""
    if not isinstance(input, dict) or isinstance(value := input.get(name, []), list | dict):
        return False
    return (
        value == typed if isinstance(value, str) else _plainest(typed) == _plainest(as_typed(value))
    )


def searchable(error: str) -> str:
    """An error, or the words to look for in one, in the form in which they are compared."""
    data = error.casefold().replace("\0", " ").encode(errors="backslashreplace")
    return data[:LONGEST_ERROR].decode(errors="ignore")


def cause_of(workflow: str, error: str) -> str:
    """The same for failures at one step whose errors differ only in their ids and numbers."""
    step, _, words = searchable(error).partition("\n")[0].partition(": ")
    digest = _digest(" ".join([workflow, step, _VARIABLE_PARTS.sub("#", words)]))
    return f"{digest % 2**64:016x}"


def _plainest(typed: str) -> str:
    if not ((match := _NUMBER.fullmatch(typed)) and (match[2] or match[3])):
        return typed
    return str(int(number) if (number := float(typed)).is_integer() else number)


def _digest(text: str) -> int:
    digest = hashlib.md5(text.encode(errors="surrogatepass"), usedforsecurity=False).digest()
    return int.from_bytes(digest[:8], signed=True)
