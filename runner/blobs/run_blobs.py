"""One run's part of the blob store, as the attempts of its steps use it."""

import hashlib
import json
import logging
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from runner.blobs.blob_store import HOLDS, BlobStore
from runner.blobs.places import BlobsUnreachableError
from runner.blobs.sealed_files import Sealing
from runner.common.errors import InputError, TooLargeError
from runner.common.file_values import CHUNK, Blob, File, blob_of, replace_within, stored_file
from runner.common.masking import Secrets, escape_marks, mask_marks
from runner.common.references import as_shown, blobs_in, reference, whole_size
from runner.common.settings import ENV_PREFIX
from runner.workflow.values import encode_result, too_large

START = 500
"""How many characters of a large value its reference holds."""
NOT_WORTH_A_BLOB = 2 * START

_ESCAPE = re.compile(r"\\\\|\\u(?!00[0-9]|d[89a-f])([0-9a-f]{4})")

logger = logging.getLogger("briefrun.worker")


@dataclass(slots=True)
class RunBlobs:
    store: BlobStore
    secrets: Secrets
    folder: Callable[[], str]
    """Gives the folder to write in. It raises if other workers could not read what is put there."""

    def encode(self, value: Any, what: str) -> str:
        """A result as JSON, with its files stored. Its secrets are not yet sealed."""
        return encode_result(value, self.store.settings, what, self._store_file)

    def encode_patiently(self, value: Any, what: str, stop: threading.Event) -> str:
        """The same, but it waits for the store until `stop` is set, so that no result is lost."""
        while True:
            try:
                return self.encode(value, what)
            except BlobsUnreachableError as error:
                logger.warning("%s; trying again", error)
                if stop.wait(2):
                    raise

    def stored(self, text: str, room: int) -> str:
        """Sealed JSON as it is if it fits in `room` bytes, and otherwise a reference to it."""
        if _fits(text, room):
            return text
        folder, digest = self.folder(), hashlib.sha256()
        for chunk in _chunks(text):
            digest.update(chunk)
        # The items of a block may each be given the same list.
        if not self.store.place.has(key := f"{folder}/{digest.hexdigest()}"):
            self.store.place.write(folder, _chunks(text))
        holds = self._list_held(folder, text)
        blob = Blob(key, whole_size(text), "value", self.store.name, holds=holds)
        return reference(blob, escape_marks(json.dumps(_start_of(text))))

    def arguments(self, args: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
        """The arguments as a tool with these parameters gets them."""

        def check(found: dict[str, Any]) -> Any:
            if isinstance(found, File) and (blob := blob_of(found)):
                self.store.check_has(blob)  # Or the tool would fail half way through its work.
                return self.store.opened(found, self.secrets)
            return found

        opened: dict[str, Any] = replace_within(args, check)
        if opened is args:
            return args
        wanted = schema.get("properties", {})
        return {
            name: value.read()
            if isinstance(value, File) and _takes_only_bytes(wanted.get(name))
            else value
            for name, value in opened.items()
        }

    def with_named_files(self, args: dict[str, Any], visible: Any) -> dict[str, Any]:
        """A model can only repeat what it was shown of a file. Find those that its run has."""

        def find(found: dict[str, Any]) -> Any:
            digest = found.get("digest")
            if found.keys() != {"name", "size", "digest"} or not isinstance(digest, str):
                return found
            if known := _files_by_digest(visible).get(digest):
                return known
            is_valid = re.fullmatch("[0-9a-f]{64}", digest) and type(found["size"]) is int
            if not (is_valid and self.store.place.has(key := f"{self.folder()}/{digest}")):
                return found
            blob = Blob(key, found["size"], "file", self.store.name, is_sealed=True)
            return stored_file(blob, str(found["name"]))

        return {name: replace_within(value, find) for name, value in args.items()}

    def _store_file(self, given: File | bytes) -> File:
        file = given if isinstance(given, File) else File(given)
        if file.size > (most := self.store.settings.max_file_bytes):
            limit = too_large(most, f"{ENV_PREFIX}MAX_FILE_BYTES")
            raise TooLargeError(f'the file "{file.name}" is {limit}')
        key = self.store.place.write(self.folder(), sealed := Sealing(_source(file), self.secrets))
        blob = Blob(
            key,
            sealed.size,
            "file" if file is given else "bytes",
            self.store.name,
            sealed.has_changed,
        )
        return stored_file(blob, file.name)

    def _list_held(self, folder: str, text: str) -> str | None:
        """With this list, `prune` need not read a large value to learn what it refers to."""
        keys = {blob.holds for blob in blobs_in(text) if blob.holds}
        keys |= {blob.key for blob in blobs_in(text) if not blob.key.startswith(f"{folder}/")}
        listed = "\n".join(sorted(keys)).encode()
        return self.store.place.write(folder, [listed], HOLDS) if keys else None


def _fits(text: str, room: int) -> bool:
    """The limits count UTF-8, while stored JSON has escapes and the marks of secrets."""
    if len(text) <= room:
        return True
    if len(text) > 8 * room or not ("\\u" in text or "***{" in text):
        return False
    plain = json.dumps(json.loads(mask_marks(text)), ensure_ascii=False, separators=(",", ":"))
    return len(plain.encode(errors="replace")) <= room


def _source(file: File) -> Iterator[bytes]:
    """Its faults must not pass for those of the store."""
    try:
        yield from file.chunks()
    except OSError as error:
        raise InputError(f'the file "{file.name}" cannot be read: {error}') from None


def _chunks(text: str) -> Iterator[bytes]:
    return (text[at : at + CHUNK].encode("ascii") for at in range(0, len(text), CHUNK))


def _start_of(text: str) -> str:
    head = mask_marks(as_shown(text[: 20 * START])).partition("\t")[0]
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[0], head)[:START]


def _takes_only_bytes(schema: Any) -> bool:
    choices = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    return {one.get("format") for one in choices if one.get("type") != "null"} == {"binary"}


def _files_by_digest(value: Any) -> dict[str, File]:
    files: dict[str, File] = {}

    def note(found: dict[str, Any]) -> Any:
        if isinstance(found, File):
            files[found["digest"]] = found
        return found

    replace_within(value, note)
    return files
