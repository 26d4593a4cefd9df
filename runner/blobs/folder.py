"""A blob store in a folder."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.blobs.places import BlobsUnreachableError, write_hashing
from runner.common.errors import InputError
from runner.common.file_values import read_chunks

_MAY_PASS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.EMFILE, errno.ENFILE)
_UNFINISHED = ".unfinished-"


class Folder:
    def __init__(self, root: Path) -> None:
        self._root, self.address = root, str(root)

    def write(self, folder: str, chunks: Iterable[bytes], ending: str = "") -> str:
        # What a killed worker leaves is in its run's folder, and goes when the run is pruned.
        within = self._root / folder
        unfinished = within / f"{_UNFINISHED}{os.urandom(8).hex()}"
        with self._explaining():
            within.mkdir(parents=True, exist_ok=True)
            try:
                with unfinished.open("xb") as file:
                    name = write_hashing(file, chunks) + ending
                    os.fsync(file.fileno())
                unfinished.replace(within / name)
            finally:
                unfinished.unlink(missing_ok=True)
            for made in (within, within.parent, self._root, self._root.parent):
                _sync(made)
        return f"{folder}/{name}"

    def read(self, key: str) -> Iterator[bytes]:
        with self._explaining(FileNotFoundError), (self._root / key).open("rb") as file:
            yield from read_chunks(file)

    def has(self, key: str) -> bool:
        with self._explaining():
            return (self._root / key).is_file()

    def path(self, key: str) -> Path | None:
        return self._root / key if self.has(key) else None

    def folders(self, within: str) -> list[str]:
        with self._explaining(), suppress(FileNotFoundError):
            return [one.name for one in (self._root / within).iterdir() if one.is_dir()]
        return []

    def keys(self, within: str) -> Iterator[str]:
        for run in self.folders(within):
            with self._explaining(), suppress(FileNotFoundError):
                names = [one.name for one in (self._root / within / run).iterdir()]
                yield from (f"{within}/{run}/{name}" for name in names if name[0] != ".")

    def delete(self, folder: str) -> None:
        with self._explaining(), suppress(FileNotFoundError):  # Another prune has it too.
            shutil.rmtree(self._root / folder)

    @contextmanager
    def _explaining(self, *let_through: type[OSError]) -> Iterator[None]:
        try:
            yield
        except let_through:
            raise
        except OSError as error:
            cause = f"the blob store in {self._root} cannot be used: {error.strerror or error}"
            if error.errno in _MAY_PASS:
                raise BlobsUnreachableError(cause) from None
            raise InputError(f"{cause}. Correct the folder, or BRIEFRUN_BLOB_URL") from None


def _sync(folder: Path) -> None:
    with suppress(OSError):  # Some network file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
