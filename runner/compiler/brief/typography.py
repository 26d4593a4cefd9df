"""Undoing what word processors and web pages do to plain text."""

import re
import unicodedata

STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
"""A pattern for a string in straight quotes."""

HARD_SPACES = "\u00a0\u2007\u2009\u202f"
INVISIBLES = "\u200b\u2060\ufeff"
DOUBLE_QUOTES = "\u201c\u201d\u201e"
SINGLE_QUOTES = "\u2018\u2019\u201a"

_PLAIN_SPACES = str.maketrans(HARD_SPACES, " " * len(HARD_SPACES), INVISIBLES)
_PLAIN_QUOTES = str.maketrans(DOUBLE_QUOTES + SINGLE_QUOTES, "\"\"\"'''")
_QUOTED = re.compile(
    rf"""{STRING}
    | [{DOUBLE_QUOTES}] (?P<double> (?:[^{DOUBLE_QUOTES}"\\\n]|\\.)*+ ) [{DOUBLE_QUOTES}"]
    | [{SINGLE_QUOTES}] (?P<single> (?:[^{SINGLE_QUOTES}\n]|(?<=\w)\u2019(?=\w))*+ )
      [{SINGLE_QUOTES}]
    | ["'].*  # A string that never ends: skipping the line keeps the search linear.
    """,
    re.VERBOSE,
)


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def plain_spaces(text: str) -> str:
    return text.translate(_PLAIN_SPACES)


def plain_prose(text: str) -> str:
    """Prose on one line, the same however it was wrapped, quoted and composed."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN_QUOTES).split())


def straighten(code: str) -> str:
    """Make curly quotes straight where they enclose a string; within one, they are data."""

    def straight(match: re.Match[str]) -> str:
        if match["double"] is not None:
            return f'"{match["double"]}"'
        return match[0] if match["single"] is None else f"'{match['single']}'"

    return code if code.isascii() else _QUOTED.sub(straight, code)
