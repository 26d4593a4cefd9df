"""Reading a file that a user named."""

from pathlib import Path

from runner.errors import InputError
from runner.workflow import decode_text
from runner.workflow.values import too_large


def read_text(path: Path, max_bytes: int, setting: str) -> str:
    """Read a text file of at most `max_bytes`; `setting` names that limit in the refusal."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{str(path)!r}: cannot be read: {error}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: {too_large(max_bytes, setting)}")
    return decode_text(data, str(path))
