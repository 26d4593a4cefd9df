"""The folder to which the built-in tools' files are confined."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import BinaryIO

from runner.common.errors import InputError, PermanentError, ToolError
from runner.common.file_values import File
from runner.common.settings import Settings
from runner.common.text import decode_text
from runner.common.wording import quoted
from runner.tools.builtin.own_files import OwnFiles, real_path
from runner.tools.context import ToolContext
from runner.workflow.values import too_large

UNFINISHED = ".briefrun-unfinished-"
# Where there is O_PATH, passing through a folder needs no right to list it.
_TRAVERSE = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_PERMANENT_ERRORS = (errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.ELOOP, errno.ENAMETOOLONG)


class Workspace:
    def __init__(self, settings: Settings) -> None:
        self.root = real_path(settings.workspace)
        self._own = OwnFiles(settings)
        self._most = max(settings.max_value_bytes, settings.max_payload_bytes)

    def contains(self, path: Path) -> bool:
        """Whether a path is inside the workspace once all its symbolic links are followed."""
        return real_path(path).is_relative_to(self.root) and path not in self._own

    def locate(self, path: str) -> Path:
        if "\0" in path or not _is_encodable(path):
            raise PermanentError(f"{quoted(path)} cannot name a file")
        if not self.contains(real := real_path(self.root / path)):
            raise PermanentError(
                f"{quoted(path)} is outside the workspace, or is one of Briefrun's own files. "
                f"BRIEFRUN_WORKSPACE is {self.root}"
            )
        return real

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def read(self, path: str | File) -> bytes:
        if (file := self.file(path)).size > self._most:
            limit = too_large(self._most, "BRIEFRUN_MAX_VALUE_BYTES")
            raise PermanentError(f"{quoted(label_of(path))} is {limit}")
        with self.translating_errors(label_of(path)):
            return file.read()

    def file(self, path: str | File) -> File:
        """The file at a path. One that a step has given is returned as it is."""
        if isinstance(path, File):
            return path
        target = self.locate(path)
        with self.translating_errors(path), self._open_folder(target.parent) as folder:

            def opener(name: str, flags: int) -> int:
                flags |= os.O_NOFOLLOW | os.O_NONBLOCK  # A pipe would block.
                return os.open(name, flags, dir_fd=folder)

            with open(target.name, "rb", opener=opener) as file:
                if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    raise PermanentError(f"{quoted(path)} is not an ordinary file")
                return File(file, PurePath(path).name)

    def decode(self, data: bytes, path: str, encoding: str | None) -> str:
        remedy = 'Give its "encoding", such as "cp1252", or save it as UTF-8.'
        with self.translating_errors(path):
            return decode_text(data, path, encoding, remedy=remedy)

    def write(self, path: str, data: bytes | File, ctx: ToolContext) -> str:
        with self.replacing(path, ctx) as file:
            file.writelines(data.chunks() if isinstance(data, File) else [data])
        return self.name_of(self.locate(path))

    def check_writable(self, path: str) -> Path:
        target = self.locate(path)
        with self.translating_errors(path):
            if target == self.root or path.endswith("/") or target.is_dir():
                raise PermanentError(f"{quoted(path)} is a folder; name a file")
        return target

    @contextmanager
    def replacing(self, path: str, ctx: ToolContext) -> Iterator[BinaryIO]:
        """A new file, which replaces the path only once it is complete and on disk."""
        target = self.check_writable(path)
        with self.translating_errors(path):
            self.root.mkdir(parents=True, exist_ok=True)
            with self._open_folder(target.parent, make=True) as folder:
                unfinished = UNFINISHED + secrets.token_hex(8)
                opener = partial(os.open, mode=0o666, dir_fd=folder)
                try:
                    with open(unfinished, "xb", opener=opener) as file:
                        with suppress(FileNotFoundError):
                            mode = os.stat(target.name, dir_fd=folder).st_mode
                            os.fchmod(file.fileno(), mode & 0o777)
                        yield file
                        file.flush()
                        os.fsync(file.fileno())
                    if ctx.cancelled:  # A later attempt may have written it by now.
                        raise ToolError(f"stopped before {quoted(path)} was written")
                    os.replace(unfinished, target.name, src_dir_fd=folder, dst_dir_fd=folder)
                finally:
                    with suppress(FileNotFoundError):
                        os.unlink(unfinished, dir_fd=folder)
                _sync(folder)

    @contextmanager
    def _open_folder(self, folder: Path, *, make: bool = False) -> Iterator[int]:
        """Open a folder that `locate` gave. It fails at a link, which was made after the check."""
        descriptor = os.open(folder.anchor, _TRAVERSE)
        try:
            for depth, name in enumerate(folder.parts[1:], 1):
                if make and depth >= len(self.root.parts):
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                descriptor, above = os.open(name, _TRAVERSE, dir_fd=descriptor), descriptor
                os.close(above)
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def translating_errors(self, path: str) -> Iterator[None]:
        """Turn errors into a tool's. A missing file is retried, as it may only be late."""
        try:
            yield
        except OSError as error:
            kind = PermanentError if error.errno in _PERMANENT_ERRORS else ToolError
            raise kind(f"{quoted(path)} in {self.root}: {error.strerror}") from None
        except InputError as error:
            raise PermanentError(str(error)) from None


def label_of(path: str | File) -> str:
    return path.name if isinstance(path, File) else path


def _is_encodable(path: str) -> bool:
    with suppress(UnicodeError):
        os.fsencode(path)
        return True
    return False


def _sync(folder: int) -> None:
    descriptor = os.open(".", os.O_RDONLY, dir_fd=folder)
    try:
        with suppress(OSError):  # Some network file systems cannot.
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
