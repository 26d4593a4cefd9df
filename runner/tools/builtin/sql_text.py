"""Reading a statement's text, without mistaking its strings and comments for SQL."""

import re

_EVERYWHERE = r"""'[^']*'|(?:"[^"]*")+|--[^\n]*|/\*.*?\*/"""
QUOTED_IN_SQLITE = re.compile(rf"{_EVERYWHERE}|`[^`]*`|\[[^]]*\]", re.DOTALL)
QUOTED_IN_POSTGRESQL = re.compile(
    rf"\b[Ee]'(?:[^'\\]|\\.|'')*+'|{_EVERYWHERE}|(?<![\w$])(\$(?:[^\W\d]\w*)?\$).*?\1", re.DOTALL
)
# SQLAlchemy takes the first for a parameter even within quotes, and overlooks the second.
_NAME = re.compile(r"(?<![:\w\\]):\w+(?![:\w])")
_NAME_BEFORE_CAST = re.compile(r"(?<![:\w\\]):\w+(?=::)")

_READS = re.compile(r"[\s(]*(?:select|values|table|with|show|explain)\b")
_WRITES = re.compile(r";|\b(?:insert|update|delete|merge|into|create|execute|refresh)\b")
_BEFORE_BRACKET = re.compile(r"([\w$.]+)\s*\(")
# Keywords, types and functions that change nothing. Any other function may, as `nextval` does.
_HARMLESS_BEFORE_BRACKET = """
    all and any array as between by case cast distinct else except exists explain filter from group
    having in intersect is join lateral like limit materialized not offset on or over row select
    some then union using values when where char decimal numeric varchar
    avg count max min sum total array_agg bool_and bool_or group_concat string_agg
    dense_rank first_value lag last_value lead ntile rank row_number
    coalesce greatest ifnull iif least nullif typeof abs ceil floor mod power random round sqrt
    concat format instr left length lower ltrim position printf replace right rtrim split_part
    substr substring trim upper age date date_part date_trunc datetime extract julianday now
    strftime time to_char to_date to_timestamp unixepoch generate_series unnest
    json json_agg json_array json_build_object json_each json_extract json_group_array json_object
    jsonb_agg jsonb_array_elements jsonb_build_object row_to_json to_json to_jsonb
"""


def is_plainly_a_read(sql: str) -> bool:
    """Whether the text alone shows that the statement changes nothing, in either dialect."""
    harmless = set(_HARMLESS_BEFORE_BRACKET.split())
    for quoted in (QUOTED_IN_SQLITE, QUOTED_IN_POSTGRESQL):
        words = quoted.sub(lambda found: " " if found[0][0] in "-/" else " quoted ", sql)
        words = words.lower().strip(" \t\r\n;")
        calls = set(_BEFORE_BRACKET.findall(words))
        if not _READS.match(words) or _WRITES.search(words) or calls - harmless:
            return False
    return True


def with_backticks(sql: str) -> str:
    """The same SQLite statement, with backticks in place of the double quotes around names."""

    def requote(found: re.Match[str]) -> str:
        if not found[0].startswith('"'):
            return found[0]
        return "`" + found[0][1:-1].replace('""', '"').replace("`", "``") + "`"

    return QUOTED_IN_SQLITE.sub(requote, sql)


def for_sqlalchemy(sql: str, quoted: re.Pattern[str]) -> str:
    """Rewrite it so that SQLAlchemy sees a parameter in `:id::int`, and none in `'{"a":1}'`."""
    pieces, end = [], 0
    for found in quoted.finditer(sql):
        pieces += [_NAME_BEFORE_CAST.sub(r"\g<0> ", sql[end : found.start()])]
        pieces += [_NAME.sub(r"\\\g<0>", found[0])]
        end = found.end()
    return "".join([*pieces, _NAME_BEFORE_CAST.sub(r"\g<0> ", sql[end:])])


def unquoted(sql: str, quoted: re.Pattern[str]) -> str:
    return quoted.sub(" ", sql).strip(" \t\r\n;")
