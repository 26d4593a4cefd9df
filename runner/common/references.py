"""References to the blob store, as they stand in stored JSON.

A reference is an object with two tabs in it: `{<tab>"blob":[…],"label":<tab>"report.csv"}`. All
data is stored through `json.dumps`, which never writes a tab, so no data can pass for a reference.
The label is a file's name, or the start of a large value. Only the label is masked and sealed.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from runner.common.file_values import Blob, File, stored_file

REFERENCE = re.compile(r'\{\t"blob":([^\t]*),"label":\t("(?:[^"\\]++|\\.)*+")\}')
_OWN_KEY = os.urandom(16).hex()


class LargeValue(dict[str, Any]):
    """What is shown in place of a value in the blob store: its size, and the start of its JSON."""


class Deferred:
    """A list or an object as it is shown, whose true value is read when it is first wanted."""

    load: Callable[[], Any]

    @cached_property
    def whole(self) -> Any:
        return self.load()


class _DeferredList(Deferred, list[Any]):
    pass


class _DeferredObject(Deferred, dict[str, Any]):
    pass


class _DeferredValue(Deferred, LargeValue):
    pass


class _DeferredFile(Deferred, dict[str, Any]):
    pass


def has_references(text: str) -> bool:
    return "\t" in text


def reference(blob: Blob, label: str) -> str:
    """`label` is JSON."""
    return f'{{\t"blob":{json.dumps(blob, separators=(",", ":"))},"label":\t{label}}}'


def blob_in(found: re.Match[str]) -> Blob:
    return Blob(*json.loads(found[1]))


def blobs_in(text: str) -> Iterator[Blob]:
    return map(blob_in, REFERENCE.finditer(text) if has_references(text) else ())


def has_large_values(text: str) -> bool:
    return has_references(text) and any(blob.kind == "value" for blob in blobs_in(text))


def whole_size(text: str) -> int:
    """About the length of the JSON, once its large values are put in."""
    return len(text) + sum(blob.size for blob in blobs_in(text) if blob.kind == "value")


def decode(text: str) -> Any:
    """Decode stored JSON without the store. It may have a `LargeValue`, or an unreadable `File`."""
    if not has_references(text):
        return json.loads(text)
    return json.loads(text.replace('{\t"blob":', f'{{"{_OWN_KEY}":'), object_hook=_revive)


def deferred(text: str, load: Callable[[], Any]) -> Deferred:
    """`text` must have references."""
    shown = decode(text)
    kinds: dict[type, Any] = {list: _DeferredList, LargeValue: _DeferredValue, File: _DeferredFile}
    value: Deferred = kinds.get(type(shown), _DeferredObject)(shown)
    value.load = load
    return value


def files_in(shown: Any, part: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """The files in a value from `deferred`, each with its place as `Run.output` takes it."""
    if isinstance(shown, File | _DeferredFile):
        yield part, shown
    elif isinstance(shown, dict | list) and (part or isinstance(shown, Deferred)):
        for key, item in shown.items() if isinstance(shown, dict) else enumerate(shown):
            if "." not in str(key):
                yield from files_in(item, f"{part}.{key}" if part else str(key))


def as_shown(text: str) -> str:
    """Stored JSON as plain JSON, which does not say where anything is stored."""

    def shown(found: re.Match[str]) -> str:
        blob = blob_in(found)
        if blob.kind == "value":
            return f'{{"largeValue":true,"size":{blob.size},"start":{found[2]}}}'
        return f'{{"name":{found[2]},"size":{blob.size},"digest":"{blob.digest}"}}'

    return REFERENCE.sub(shown, text) if has_references(text) else text


def by_content(text: str) -> str:
    """JSON that is the same for the same data, whichever run or machine has stored it."""
    if not has_references(text):
        return text
    return REFERENCE.sub(lambda found: f'["{blob_in(found).digest}",{found[2]}]', text)


def _revive(fields: dict[str, Any]) -> Any:
    if _OWN_KEY not in fields:
        return fields
    blob = Blob(*fields[_OWN_KEY])
    if blob.kind == "value":
        return LargeValue(largeValue=True, size=blob.size, start=fields["label"])
    return stored_file(blob, fields["label"])
