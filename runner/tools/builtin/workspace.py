"""The folder to which the built-in tools' files are confined."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from runner.errors import InputError, PermanentError, ToolError
from runner.settings import Settings
from runner.tools.context import ToolContext
from runner.workflow.values import too_large
from runner.workflow.wording import quoted

UNFINISHED = ".briefrun-unfinished-"
_MOST_LOOPS = 8
_LASTING = (errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.ELOOP, errno.ENAMETOOLONG)


class Workspace:
    def __init__(self, settings: Settings) -> None:
        self.root = _real(settings.workspace)
        self._own = [_real(settings.home), _real(Path(".env"))]
        self._most = settings.max_payload_bytes

    def holds(self, path: Path) -> bool:
        """Whether a path leads to a place within, once every link on the way is followed."""
        real = _real(path)
        is_ours = any(real.is_relative_to(own) for own in self._own if own not in self.root.parents)
        return real.is_relative_to(self.root) and not is_ours

    def locate(self, path: str) -> Path:
        if "\0" in path or not _is_encodable(path):
            raise PermanentError(f"{quoted(path)} cannot name a file")
        if not self.holds(real := _real(self.root / path)):
            raise PermanentError(
                f"{quoted(path)} is outside the workspace, or is one of Briefrun's own files. "
                f"BRIEFRUN_WORKSPACE is {self.root}"
            )
        return real

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def read(self, path: str) -> bytes:
        def opener(name: str, flags: int) -> int:
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)  # A pipe would block.

        with self.explaining(path), open(self.locate(path), "rb", opener=opener) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise PermanentError(f"{quoted(path)} is not an ordinary file")
            data = file.read(self._most + 1)
        if len(data) > self._most:
            limit = too_large(self._most, "BRIEFRUN_MAX_PAYLOAD_BYTES")
            raise PermanentError(f"{quoted(path)} is {limit}")
        return data

    def write(self, path: str, data: bytes, ctx: ToolContext) -> str:
        with self.replacing(path, ctx) as file:
            file.write(data)
        return self.name_of(self.locate(path))

    @contextmanager
    def replacing(self, path: str, ctx: ToolContext) -> Iterator[BinaryIO]:
        """A new file, which takes the path's place only once it is whole and on disk."""
        target = self.locate(path)
        with self.explaining(path):
            if target == self.root or path.endswith("/") or target.is_dir():
                raise PermanentError(f"{quoted(path)} is a folder; name a file")
            target.parent.mkdir(parents=True, exist_ok=True)
            unfinished = target.with_name(UNFINISHED + secrets.token_hex(8))
            try:
                with unfinished.open("xb") as file:
                    with suppress(FileNotFoundError):
                        os.fchmod(file.fileno(), target.stat().st_mode & 0o777)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                if ctx.cancelled:  # A later attempt may have written it by now.
                    raise ToolError(f"stopped before {quoted(path)} was written")
                unfinished.replace(target)
            finally:
                unfinished.unlink(missing_ok=True)
            _sync(target.parent)

    @contextmanager
    def explaining(self, path: str) -> Iterator[None]:
        """A missing file is worth a retry: whatever delivers it may be late."""
        try:
            yield
        except OSError as error:
            kind = PermanentError if error.errno in _LASTING else ToolError
            raise kind(f"{quoted(path)} in {self.root}: {error.strerror}") from None
        except InputError as error:
            raise PermanentError(str(error)) from None


def _real(path: Path) -> Path:
    """At a loop of links `realpath` stops following the rest, so go on until nothing changes."""
    for _ in range(_MOST_LOOPS):
        if (real := Path(os.path.realpath(path))) == path:
            return real
        path = real
    return Path(os.devnull)


def _is_encodable(path: str) -> bool:
    with suppress(UnicodeError):
        os.fsencode(path)
        return True
    return False


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot.
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
