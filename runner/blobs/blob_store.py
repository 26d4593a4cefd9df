"""Reading the blob store. `run_blobs.py` writes to it."""

import hashlib
import re
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from runner.blobs.places import Place, open_place
from runner.blobs.sealed_files import unsealed
from runner.common.errors import InputError, NotFoundError
from runner.common.file_values import Blob, File, blob_of, replace_within, stored_file
from runner.common.masking import Secrets, mask_marks
from runner.common.references import REFERENCE, blob_in, decode, deferred, has_references
from runner.common.settings import Settings

HOLDS = ".holds"
SHARE_IT = (
    "Set BRIEFRUN_BLOB_URL on every machine to one store that they all reach, such as "
    "s3://bucket/briefrun or a shared folder"
)


class BlobStore:
    """Nothing is opened until a blob is wanted."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def place(self) -> Place:
        return open_place(self.settings)

    @property
    def name(self) -> str:
        host = "" if self.settings.blob_url else f" on the machine {socket.gethostname()}"
        return self.place.address + host

    def chunks(self, blob: Blob) -> Iterator[bytes]:
        """The bytes as they are stored. It raises at their end if they are damaged."""
        digest = hashlib.sha256()
        try:
            for chunk in self.place.read(blob.key):
                digest.update(chunk)
                yield chunk
        except FileNotFoundError:
            raise NotFoundError(self._why_missing(blob)) from None
        if digest.hexdigest() != blob.digest:
            raise InputError(
                f"the blob {blob.key} in {self.name} is damaged. Restore it from a backup, or "
                "retry from the step that gave it"
            )

    def expand(self, text: str) -> str:
        """Stored JSON with its large values in place of their references. Secrets stay sealed."""

        def value(found: re.Match[str]) -> str:
            if (blob := blob_in(found)).kind != "value":
                return found[0]
            return self.expand("".join(chunk.decode("ascii") for chunk in self.chunks(blob)))

        return REFERENCE.sub(value, text) if has_references(text) else text

    def whole(self, text: str) -> Any:
        """All of a stored value, for a person or a client. Its secrets are masked."""
        value = decode(text := mask_marks(self.expand(text)))
        return self.opened(value, None) if has_references(text) else value

    def shown(self, text: str) -> Any:
        """The same, but what is in the store is read only when a view's attribute is."""
        if not has_references(text):
            return decode(mask_marks(text))
        return deferred(mask_marks(text), partial(self.whole, text))

    def opened(self, value: Any, secrets: Secrets | None) -> Any:
        """Make the files in a value readable, and read those that a tool gave as bytes."""

        def open_one(found: dict[str, Any]) -> Any:
            if not (isinstance(found, File) and (blob := blob_of(found))):
                return found
            file = stored_file(blob, found.name, _StoredContent(self, blob, found.name, secrets))
            return file.read() if blob.kind == "bytes" else file

        return replace_within(value, open_one)

    def check_has(self, blob: Blob) -> None:
        if not self.place.has(blob.key):
            raise NotFoundError(self._why_missing(blob))

    def _why_missing(self, blob: Blob) -> str:
        what = "a large result" if blob.kind == "value" else "a file"
        if blob.store == self.name:
            return (
                f"{what} is not in the blob store {self.name}, which lacks {blob.key}. If that is "
                "a folder, every machine must mount the same one. If the blob was deleted, restore "
                "it from a backup, or retry from the step that gave it"
            )
        return (
            f"{what} was put in the blob store {blob.store}, but this process has the store "
            f"{self.name}. {SHARE_IT}, and copy into it what the first store holds"
        )


@dataclass(frozen=True)
class _StoredContent:
    store: BlobStore
    blob: Blob
    name: str
    secrets: Secrets | None

    def chunks(self) -> Iterator[bytes]:
        stored = self.store.chunks(self.blob)
        return unsealed(stored, self.name, self.secrets) if self.blob.is_sealed else stored

    def path(self) -> Path | None:
        path = None if self.blob.is_sealed else self.store.place.path(self.blob.key)
        return path if path and path.stat().st_size == self.blob.size else None
