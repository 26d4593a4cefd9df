"""What a folder and a bucket both do, and choosing one by the settings."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Protocol
from urllib.parse import unquote, urlsplit

from runner.common.errors import UnreachableError
from runner.common.settings import Settings


class BlobsUnreachableError(UnreachableError):
    """The blob store does not answer, or cannot take writes just now."""


class Place(Protocol):
    """Trouble that may pass raises that error, and a wrong setting `InputError`."""

    address: str
    """It holds no credentials."""

    def write(self, folder: str, chunks: Iterable[bytes], ending: str = "") -> str:
        """Store bytes for good, under their SHA-256, and return the key."""

    def read(self, key: str) -> Iterator[bytes]:
        """Raises `FileNotFoundError` if it is not there."""

    def has(self, key: str) -> bool: ...

    def path(self, key: str) -> Path | None: ...

    def folders(self, within: str) -> list[str]: ...

    def keys(self, within: str) -> Iterator[str]: ...

    def delete(self, folder: str) -> None: ...


def folder_of(settings: Settings) -> Path | None:
    """`None` if the blob store is a bucket."""
    if not (url := settings.blob_url):
        return settings.home / "blobs"
    if url.startswith("file://"):
        return Path(unquote(urlsplit(url).path))
    return None if "://" in url else Path(url).expanduser()


def open_place(settings: Settings) -> Place:
    if folder := folder_of(settings):
        from runner.blobs.folder import Folder

        return Folder(folder)
    from runner.blobs.bucket import open_bucket

    return open_bucket(str(settings.blob_url))


def write_hashing(file: IO[bytes], chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        file.write(chunk)
    file.flush()
    return digest.hexdigest()
