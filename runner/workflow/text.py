"""Bytes to text, in the encodings that editors save."""

import codecs

from runner.errors import InputError

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def decode_text(data: bytes, where: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32. Older code pages look alike, so they are not guessed."""
    encoding = _encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8" or b"\0" in data:
            raise _not_text(where) from None
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{where}:{line}: the byte 0x{data[error.start]:02X} is not UTF-8. "
            "Save the file as UTF-8."
        ) from None
    if "\0" in text:
        raise _not_text(where)
    return text.lstrip("\ufeff")


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # UTF-16 with no mark shows by its ASCII characters: each has a zero on the same side.
    start = data[:512]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) // 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _not_text(where: str) -> InputError:
    return InputError(f"{where}: this is not a text file. Save it as plain text, in UTF-8.")
