"""`File`, in which tools pass bytes to each other without holding them in memory."""

import io
import os
import stat
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Protocol

from runner.common.errors import InputError

CHUNK = 1024 * 1024
_COMPARED = 64 * 1024

# A tool may delete a file before it returns, so each is held open, but never so many that the
# process runs out of descriptors.
_descriptors = threading.Semaphore(200)

_SCHEMA = {
    "type": "object",
    "description": "A file.",
    "properties": {
        "name": {"type": "string"},
        "size": {"type": "integer"},
        "digest": {"type": "string"},
    },
    "required": ["name", "size", "digest"],
    "additionalProperties": False,
}


class Blob(NamedTuple):
    """Something in the blob store."""

    key: str
    """`<installation>/<run>/<SHA-256 of the stored bytes>`."""
    size: int
    kind: Literal["value", "file", "bytes"]
    store: str
    """Where it was put, for the error of a process that looks elsewhere."""
    is_sealed: bool = False
    """Secrets were taken out of the file."""
    holds: str | None = None
    """The key of a list of the other runs' blobs that the value refers to."""

    @property
    def digest(self) -> str:
        return self.key.rpartition("/")[2]


class Content(Protocol):
    def chunks(self) -> Iterator[bytes]: ...

    def path(self) -> Path | None:
        """A file on this machine that holds exactly these bytes."""


class File(dict[str, Any]):
    """A file that a tool returns or takes. It may be anywhere within a result or an argument.

    Make one from a path, from bytes, from a file that is open for reading bytes, or from an
    iterable of bytes. It is copied to the blob store when the tool returns, with all that has been
    appended by then. To templates, and in JSON, it is an object with `name`, `size` and `digest`.
    """

    _blob: Blob | None = None
    _content: Content | None = None

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | IO[bytes] | Iterable[bytes],
        name: str | None = None,
    ) -> None:
        content: _InMemory | _OnDisk
        if isinstance(source, bytes | bytearray | memoryview):
            content = _InMemory(bytes(source))
        elif isinstance(source, str | os.PathLike):
            content, name = _OnDisk(Path(source).absolute()), name or Path(source).name
        else:
            path = getattr(source, "name", None)
            name = name or (Path(path).name if isinstance(path, str) else None)
            content = _on_disk(source)
        super().__init__(name=str(name or "file"), size=content.size)
        self._content = content

    @property
    def name(self) -> str:
        """Its name, such as `report.csv`."""
        return str(self["name"])

    @property
    def size(self) -> int:
        """Its size in bytes."""
        return int(self["size"])

    def chunks(self) -> Iterator[bytes]:
        """Iterate over its bytes, about a megabyte at a time."""
        return self._readable().chunks()

    def open(self) -> IO[bytes]:
        """Open it for reading bytes. A file in a bucket is first copied to a temporary file."""
        path = self._readable().path()
        return path.open("rb") if path else _temporary_copy(self.chunks())

    def read(self) -> bytes:
        """Return all its bytes."""
        return b"".join(self.chunks())

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Copy it to a path, which is replaced only once the copy is whole. Return that path."""
        return write_whole(Path(path), self.chunks())

    def _readable(self) -> Content:
        if self._content is None:
            raise InputError(f'the file "{self.name}" can be read from a tool or from Run.output')
        return self._content

    def __repr__(self) -> str:
        return f"<File {self.name!r}, {self.size:,} bytes>"

    def __deepcopy__(self, memo: object) -> "File":
        return stored_file(self._blob, self.name, self._content) if self._blob else self

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        from pydantic_core import core_schema

        def dump(file: File, info: Any) -> Any:
            """`workflow/values.py` passes a function, so that a file in a model stays a file."""
            context = info.context if isinstance(info.context, dict) else {}
            return context.get(File, dict)(file)

        dumping = core_schema.plain_serializer_function_ser_schema(
            dump, info_arg=True, when_used="json"
        )
        return core_schema.no_info_plain_validator_function(_as_file, serialization=dumping)

    @classmethod
    def __get_pydantic_json_schema__(cls, _: Any, handler: Any) -> dict[str, Any]:
        from copy import deepcopy

        schema, in_bytes = deepcopy(_SCHEMA), {"type": "string", "format": "binary"}
        return {"anyOf": [schema, in_bytes]} if handler.mode == "validation" else schema


def stored_file(blob: Blob, name: str, content: Content | None = None) -> File:
    file = File.__new__(File)
    file.update(name=name, size=blob.size, digest=blob.digest)
    file._blob, file._content = blob, content
    return file


def blob_of(file: File) -> Blob | None:
    """`None` until the file is stored."""
    return file._blob


def replace_within(value: Any, replace: Callable[[dict[str, Any]], Any]) -> Any:
    """Put each object in a JSON value through `replace`. What has not changed is not copied."""
    if isinstance(value, dict) and (replaced := replace(value)) is not value:
        return replaced
    if not isinstance(value, dict | list):
        return value
    changed: Any = None
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list) and (new := replace_within(item, replace)) is not item:
            changed = changed or value.copy()
            changed[key] = new
    return changed or value


def read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK), b"")


def write_whole(path: Path, chunks: Iterable[bytes]) -> Path:
    unfinished = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        with unfinished.open("xb") as file:
            file.writelines(chunks)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    return path


def _as_file(value: Any) -> File:
    if isinstance(value, File):
        return value
    if isinstance(value, bytes):
        return File(value)
    raise ValueError("must be a file that a step has given")


class _InMemory:
    def __init__(self, data: bytes) -> None:
        self._data, self.size = data, len(data)

    def chunks(self) -> Iterator[bytes]:
        return read_chunks(io.BytesIO(self._data))

    def path(self) -> None:
        return None


class _OnDisk:
    def __init__(self, source: Path | int) -> None:
        """`source` is a path, or a descriptor that stays the caller's."""
        found = os.stat(source)  # noqa: PTH116
        if not stat.S_ISREG(found.st_mode):
            raise ValueError(f"{source} is not an ordinary file")
        self._source, self.size = source, found.st_size
        if isinstance(source, int):
            self._source = os.dup(source)
        elif _descriptors.acquire(blocking=False):
            weakref.finalize(self, _descriptors.release)
            self._source = os.open(source, os.O_RDONLY)
        if isinstance(self._source, int):
            weakref.finalize(self, os.close, self._source)
        with self._opened() as descriptor:
            self._first_ends = self._ends(descriptor)

    def chunks(self) -> Iterator[bytes]:
        """To the file's present end, since its writer may have flushed more in the meantime."""
        with self._opened() as descriptor:
            if self._ends(descriptor) != self._first_ends:
                raise OSError(
                    "it was overwritten after its File was made. Give each file its own path, and "
                    "close it first"
                )
            position, end = 0, os.fstat(descriptor).st_size
            while chunk := os.pread(descriptor, min(CHUNK, end - position), position):
                position += len(chunk)
                yield chunk

    def path(self) -> None:
        return None

    def _ends(self, descriptor: int) -> list[int]:
        """Checksums of both ends of what it held at first. Its time is too coarse to go by."""
        length = min(self.size, _COMPARED)
        return [zlib.crc32(os.pread(descriptor, length, at)) for at in (0, self.size - length)]

    @contextmanager
    def _opened(self) -> Iterator[int]:
        if isinstance(self._source, int):
            yield self._source
        else:
            with self._source.open("rb") as file:
                yield file.fileno()


def _on_disk(source: Any) -> _OnDisk:
    if isinstance(source, io.TextIOBase):
        raise TypeError('a File is made of bytes; open it with "rb"')
    if isinstance(source, io.BufferedReader | io.BufferedRandom) and source.seekable():
        with suppress(OSError, AttributeError):  # Such as a member of a tar file.
            source.flush()
            return _OnDisk(source.fileno())
    if hasattr(source, "read"):
        with suppress(OSError, AttributeError):  # A stream is read from where it stands.
            source.seek(0)
        source = read_chunks(source)
    with _temporary_copy(source) as copy:
        return _OnDisk(copy.fileno())


def _temporary_copy(chunks: Iterable[bytes]) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        copy.writelines(chunks)
        copy.seek(0)
    except BaseException:
        copy.close()
        raise
    return copy
