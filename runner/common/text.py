"""Decoding a user's bytes as text, and making text safe to store."""

import codecs

import webencodings

from runner.common.errors import InputError
from runner.common.wording import quoted

LONGEST_TEXT = 20_000
_NOT_TEXT = ": this is not a text file, or not in UTF-8"


def decode_text(
    data: bytes,
    where: str,
    encoding: str | None = None,
    *,
    remedy: str = "Save the file as UTF-8.",
) -> str:
    """Decode by the byte order mark, or else `encoding`, or else UTF-8. Nothing is guessed.

    A caller that has an `encoding` argument names it in `remedy`.
    """
    stated = _encoding_named(encoding, where) if encoding else None
    text: str
    try:
        text, used = webencodings.decode(data, stated or webencodings.UTF8, errors="strict")
    except UnicodeError as error:
        raise InputError(f"{where}{_describe_decode_error(error, encoding)}. {remedy}") from None
    if "\0" in text and used is not stated:
        raise InputError(f"{where}{_NOT_TEXT}. {remedy}")
    return text.lstrip("\ufeff")


def _encoding_named(encoding: str, where: str) -> webencodings.Encoding:
    """Use Python's codec names. The web's list lacks cp850, and treats Latin-1 as cp1252."""
    try:
        "".encode(encoding)  # Unlike `lookup`, it refuses codecs such as "zip".
    except (LookupError, ValueError):
        unknown = f'{quoted(encoding)} is not an "encoding", such as "cp1252" or "utf-16-le"'
        raise InputError(f"{where}: {unknown}") from None
    return webencodings.Encoding(encoding, codecs.lookup(encoding))


def _describe_decode_error(error: UnicodeError, encoding: str | None) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return f": {error}"
    data = error.object
    if b"\0" in data and not encoding:
        return _NOT_TEXT
    line = len(data[: error.start + 1].splitlines())
    name = error.encoding.upper() if error.encoding.startswith("utf") else encoding
    return f":{line}: the byte 0x{data[error.start]:02X} is not {name}"


def storable(text: str, most: int = LONGEST_TEXT) -> str:
    """Text that is valid UTF-8 and of bounded length; it keeps both ends of a long one."""
    if len(text) > most:
        text = f"{text[: most // 2]} … {text[-most // 2 :]}"
    return text.encode(errors="backslashreplace").decode()
