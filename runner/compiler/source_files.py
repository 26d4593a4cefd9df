"""Reading a file that a user named or uploaded, within a size limit."""

from dataclasses import dataclass
from pathlib import Path, PurePath

from runner.common.errors import InputError, TooLargeError
from runner.common.text import decode_text
from runner.workflow.values import too_large


@dataclass(frozen=True)
class Upload:
    """A file that is not on this machine. Its name is never taken for a path."""

    text: str
    name: str = "source"

    def __str__(self) -> str:
        return self.name

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix


File = Path | Upload


def read_text(file: File, max_bytes: int, setting: str) -> str:
    """Read a text file of at most `max_bytes`; `setting` names that limit in the refusal."""
    if isinstance(file, Upload):
        data = file.text.encode(errors="surrogatepass")
    else:
        data = _read_bytes(file, max_bytes + 1)
    if len(data) > max_bytes:
        raise TooLargeError(f"{file}: {too_large(max_bytes, setting)}")
    return decode_text(data, str(file))


def _read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{str(path)!r}: cannot be read: {error}") from None
