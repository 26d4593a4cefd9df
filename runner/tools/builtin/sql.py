"""`sql_query`."""

import base64
import json
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any

from sqlalchemy import (
    Connection,
    CursorResult,
    Engine,
    NullPool,
    create_engine,
    exc,
    make_url,
    text,
)
from typing_extensions import TypedDict

from runner.errors import InputError, PermanentError, ToolError
from runner.settings import Settings, without_password
from runner.tools.context import ToolContext
from runner.workflow import encode_value
from runner.workflow.values import too_large

_LOCK_WAIT = 30
_CONNECT_TIMEOUT = 10
_POLL = 0.1


class Answer(TypedDict):
    rows: list[dict[str, Any]]
    count: int


def sql_query(
    settings: Settings,
    url: str,
    sql: str,
    params: dict[str, Any] | None = None,
    rows: list[dict[str, Any]] | None = None,
    *,
    ctx: ToolContext,
) -> Answer:
    """Run one SQL statement on a database, to select rows or to store them.

    Args:
        url: The database, as in "sqlite:///shop.db" or "postgresql://user:password@host/name".
        sql: The statement, with :name wherever a value goes.
        params: The values, by name.
        rows: In place of params: the statement is run for each of these, in one transaction.

    Returns:
        The rows that it gave, and the count of the rows that it gave or changed.
    """
    if params is not None and rows is not None:
        raise PermanentError('give "params" or "rows", not both')
    engine = _engine(url)
    if rows == []:
        return {"rows": [], "count": 0}
    dialect = engine.dialect.name
    values = [_bindable(one, dialect) for one in rows or [params or {}]]
    try:
        with engine.begin() as connection, _interrupting(connection, ctx):
            if rows and dialect == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # Its driver would only for some.
            if values[1:] and re.search(r"\breturning\b", sql, re.IGNORECASE):
                # Drivers drop the rows of a statement that they run for many.
                each = (_answer(connection.execute(text(sql), one), settings) for one in values)
                found = [row for one in each for row in one["rows"]]
                encode_value(found, settings, "the result")
                answer: Answer = {"rows": found, "count": len(found)}
            else:
                answer = _answer(connection.execute(text(sql), values), settings)
            if ctx.cancelled:
                raise ToolError("stopped, and rolled back")
            return answer
    except exc.StatementError as error:
        # Without the statement and its values, which SQLAlchemy would add.
        cause = str(error.orig).partition(" (Background on this error")[0].strip()
        if "required for bind parameter" in cause:
            cause += r"; write a colon that names no value as \:"
        kind = ToolError if _may_pass(error) else PermanentError
        raise kind(f"{without_password(url)}: {cause}") from None
    except (InputError, OverflowError) as error:
        raise PermanentError(str(error)) from None


def _engine(url: str) -> Engine:
    try:
        address = make_url(url)
        if address.drivername in ("postgres", "postgresql"):
            address = address.set(drivername="postgresql+psycopg")
        waits = {
            "sqlite": {"timeout": _LOCK_WAIT},
            "postgresql+psycopg": {"connect_timeout": _CONNECT_TIMEOUT},
        }.get(address.drivername, {})
        waits = {name: value for name, value in waits.items() if name not in address.query}
        return create_engine(address, poolclass=NullPool, connect_args=waits)
    except (exc.ArgumentError, ValueError):
        raise PermanentError(
            '"url" is not the address of a database, such as sqlite:///shop.db or postgresql://…'
        ) from None
    except ImportError as error:
        extra = 'Briefrun\'s "postgres" extra' if error.name == "psycopg" else error.name
        raise PermanentError(f"this worker has no driver for it: install {extra}") from None


def _bindable(values: dict[str, Any], dialect: str) -> dict[str, Any]:
    """Objects and lists go as JSON, but PostgreSQL takes a flat list as an array."""

    def is_json(value: Any) -> bool:
        if isinstance(value, list):
            return dialect != "postgresql" or any(isinstance(one, dict | list) for one in value)
        return isinstance(value, dict)

    return {k: json.dumps(v, ensure_ascii=False) if is_json(v) else v for k, v in values.items()}


def _answer(result: CursorResult[Any], settings: Settings) -> Answer:
    """Made before the commit, so that a result that cannot be stored changes nothing."""
    if not result.returns_rows:
        return {"rows": [], "count": max(result.rowcount, 0)}
    names = list(result.keys())
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise PermanentError(f'two columns are named "{twice}"; rename one with AS')
    found: list[dict[str, Any]] = []
    room = settings.max_payload_bytes
    for row in result:
        record = dict(zip(names, map(_plain, row), strict=True))
        encoded = encode_value(record, settings, f"row {len(found) + 1}")
        if (room := room - len(encoded.encode()) - 1) < 0:
            limit = too_large(settings.max_payload_bytes, "BRIEFRUN_MAX_PAYLOAD_BYTES")
            raise PermanentError(f"the result is {limit}")
        found.append(json.loads(encoded))
    return {"rows": found, "count": len(found)}


def _plain(value: Any) -> Any:
    match value:
        case bytes() | memoryview():
            return base64.b64encode(value).decode()
        case timedelta():
            return value.total_seconds()
        case IPv4Address() | IPv6Address() | IPv4Network() | IPv6Network():
            return str(value)
    return value


def _may_pass(error: exc.StatementError) -> bool:
    """SQLite calls a slip in the statement an operational error too."""
    if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        return False
    return isinstance(error, exc.OperationalError | exc.InterfaceError)


@contextmanager
def _interrupting(connection: Connection, ctx: ToolContext) -> Iterator[None]:
    """End the statement on a timeout or a cancel, or it would keep its locks from the retry."""
    driver, ended = connection.connection.driver_connection, threading.Event()
    interrupt = getattr(driver, "interrupt", None) or getattr(driver, "cancel", None)

    def watch() -> None:
        while not ended.wait(_POLL):
            if ctx.cancelled and interrupt:
                with suppress(Exception):  # The connection may be lost already.
                    interrupt()

    watcher = threading.Thread(target=watch, name="sql-watch", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
