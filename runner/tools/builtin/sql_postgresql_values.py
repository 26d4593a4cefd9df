"""Converting values to and from PostgreSQL without losing anything."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple, cast

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader, PyFormat, Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader
from sqlalchemy import Connection, TextClause, exc, text
from sqlalchemy.dialects.postgresql.base import PGDialect

from runner.tools.builtin.json_numbers import parse_exactly
from runner.tools.builtin.sql_database import Values, as_json, json_if_nested

_TIMES = ("date", "time", "timetz", "timestamp", "timestamptz", "interval")
_JSON = ("json", "jsonb")
# A domain counts as the type that it is made from.
_TYPES = text("""
SELECT given.oid, base.typname, item.typname
FROM pg_catalog.pg_type given
JOIN pg_catalog.pg_type base ON base.oid = coalesce(nullif(given.typbasetype, 0), given.oid)
LEFT JOIN pg_catalog.pg_type item ON item.oid = base.typelem AND base.typcategory = 'A'
WHERE given.oid = ANY(CAST(:oids AS oid[]))
""")


class _Type(NamedTuple):
    name: str
    item: str | None
    """Set for an array."""


def load_exactly(connection: Connection) -> None:
    """Have the driver return as text whatever has no exact form in JSON."""
    driver = _driver(connection)
    set_json_loads(parse_exactly, driver)
    for name in _TIMES:
        driver.adapters.register_loader(name, _TimeOrText)
    for known in driver.adapters.types:
        if known.name.endswith("range"):
            driver.adapters.register_loader(known.oid, TextLoader)


class _TimeOrText(Loader):
    """Python has no 'infinity', 24:00 or year before 1."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert usual
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> Any:
        try:
            return self._usual.load(data)
        except (psycopg.DataError, NotImplementedError):
            return bytes(data).decode()


def bindable(connection: Connection, statement: TextClause, rows: list[Values]) -> list[Values]:
    """A list may be meant as an array or as JSON, so ask the server what each parameter takes."""
    compiled = statement.compile(dialect=PGDialect(paramstyle="numeric_dollar"))  # type: ignore[no-untyped-call]
    sql, names = str(compiled), list(compiled.positiontup or ())
    types = _types_taken(connection, sql, names, rows)
    compared = re.findall(r"(?i)\b(?:any|all|some)\s*\(\s*\$(\d+)\s*\)", sql)
    searched = {name for number, name in enumerate(names, 1) if str(number) in compared}
    return [
        {
            name: _bound(row[name], types.get(name), is_searched=name in searched)
            for name in names
            if name in row
        }
        for row in rows
    ]


def _bound(value: Any, wanted: _Type | None, *, is_searched: bool = False) -> Any:
    if value is None or isinstance(value, str):
        return value  # Text has no type until the server reads it as the one that is wanted.
    if is_searched and _is_numbers(value):
        # Keeping their own type, they compare with any column of numbers, as literals would.
        return value if all(type(one) is not float for one in value) else _decimals(value)
    if wanted is None:
        return _by_its_own_type(value)
    if wanted.name in _JSON:
        return as_json(value)
    if wanted.item and isinstance(value, list):
        return [_item(one, wanted.item) for one in value]
    if wanted.name == "numeric" and isinstance(value, float):
        return Decimal(repr(value))  # The server's own cast would keep only 15 digits.
    return json_if_nested(value)


def _item(value: Any, kind: str) -> Any:
    """An item of an array, as text. A list within a list is a further dimension."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and kind not in _JSON:
        return [_item(one, kind) for one in value]
    if isinstance(value, float) and value.is_integer() and kind in ("int2", "int4", "int8"):
        return str(int(value))
    return as_json(value)


def _by_its_own_type(value: Any) -> Any:
    """For a parameter that accepts many types, as in `unnest(:ids)`."""
    if not isinstance(value, list):
        return json_if_nested(value)
    kinds = {type(one) for one in value if one is not None}
    if kinds == {int, float}:
        return _decimals(value)
    return as_json(value) if len(kinds) > 1 or kinds & {dict, list} else value


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(type(one) in (int, float, type(None)) for one in value)


def _decimals(numbers: list[Any]) -> list[Decimal | None]:
    return [None if one is None else Decimal(repr(one)) for one in numbers]


def _types_taken(
    connection: Connection, sql: str, names: list[str], rows: list[Values]
) -> dict[str, _Type]:
    """The type that the server wants for each value that is not text, where it can tell."""
    samples = {
        name: value
        for row in rows
        for name in names
        if not isinstance(value := row.get(name), str | None)
    }
    if not samples:
        return {}
    dumpers = Transformer(_driver(connection))
    own = {
        name: dumpers.get_dumper(_by_its_own_type(value), PyFormat.AUTO).oid
        for name, value in samples.items()
    }
    oids: dict[str, int] = {}
    connection.exec_driver_sql("SAVEPOINT asking")
    for asked in _together_and_alone(list(samples)):
        given = [0 if name in asked else own.get(name, 0) for name in names]
        if found := _describe(connection, sql, given):
            oids |= {name: found[names.index(name)] for name in asked}
        if len(oids) == len(samples):
            break
    connection.exec_driver_sql("RELEASE SAVEPOINT asking")
    described = connection.execute(_TYPES, {"oids": list(oids.values())})
    types = {oid: _Type(name, item) for oid, name, item in described}
    return {name: types[oid] for name, oid in oids.items()}


def _together_and_alone(names: list[str]) -> Iterator[list[str]]:
    yield names
    if names[1:]:
        yield from ([name] for name in names)


def _describe(connection: Connection, sql: str, oids: list[int]) -> list[int] | None:
    """Parse the statement without running it. It has no name, so nothing stays on the server."""
    driver = _driver(connection)
    try:
        result = driver.pgconn.prepare(b"", sql.encode(driver.info.encoding), oids)
        if result.status == ExecStatus.COMMAND_OK:
            result = driver.pgconn.describe_prepared(b"")
        if result.status == ExecStatus.COMMAND_OK:
            return [result.param_type(index) for index in range(len(oids))]
        raise psycopg.errors.error_from_result(result, driver.info.encoding)
    except psycopg.OperationalError as error:  # Such as a lock, which says nothing of the types.
        raise exc.OperationalError(None, None, error) from None
    except psycopg.Error:
        connection.exec_driver_sql("ROLLBACK TO SAVEPOINT asking")
        return None


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)
