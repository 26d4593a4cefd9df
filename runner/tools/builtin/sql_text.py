"""Telling a statement's own words from its strings, quoted names and comments."""

import re

_EVERYWHERE = r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/"""
QUOTED_IN_SQLITE = re.compile(rf"{_EVERYWHERE}|`[^`]*`|\[[^]]*\]", re.DOTALL)
QUOTED_IN_POSTGRESQL = re.compile(
    rf"\b[Ee]'(?:[^'\\]|\\.|'')*+'|{_EVERYWHERE}|(?<![\w$])(\$(?:[^\W\d]\w*)?\$).*?\1", re.DOTALL
)
# What SQLAlchemy takes for a value's name, wherever it stands; and one that it misses.
_NAME = re.compile(r"(?<![:\w\\]):\w+(?![:\w])")
_NAME_BEFORE_CAST = re.compile(r"(?<![:\w\\]):\w+(?=::)")


def for_sqlalchemy(sql: str, quoted: re.Pattern[str]) -> str:
    """Make `:id::int` name a value, and `'{"a":1}'` name none."""
    pieces, end = [], 0
    for found in quoted.finditer(sql):
        pieces += [_NAME_BEFORE_CAST.sub(r"\g<0> ", sql[end : found.start()])]
        pieces += [_NAME.sub(r"\\\g<0>", found[0])]
        end = found.end()
    return "".join([*pieces, _NAME_BEFORE_CAST.sub(r"\g<0> ", sql[end:])])


def unquoted(sql: str, quoted: re.Pattern[str]) -> str:
    return quoted.sub(" ", sql).strip(" \t\r\n;")
