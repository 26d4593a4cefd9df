"""`sql_query`."""

import base64
import json
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any

from sqlalchemy import Connection, CursorResult, Engine, exc, make_url
from typing_extensions import TypedDict

from runner.common.errors import CallError, InputError, PermanentError, ToolError
from runner.common.settings import Settings, without_password
from runner.tools.builtin.sql_database import Database, Values
from runner.tools.builtin.sql_sqlite import SQLite
from runner.tools.context import ToolContext
from runner.workflow.values import encode_result, too_large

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
    idempotent: bool = False,
    *,
    ctx: ToolContext,
) -> Answer:
    """Run one SQL statement on a database, to select rows or to store them.

    Args:
        url: The database, as in "sqlite:///shop.db" or "postgresql://user:password@host/name".
        sql: The statement, with :name wherever a value goes.
        params: The values, by name.
        rows: In place of params: the statement is run for each of these, in one transaction.
        idempotent: True if a statement that writes is safe to repeat, as an upsert is.

    Returns:
        The rows that it gave, and the count of the rows that it gave or changed.
    """
    may_have_committed = False
    try:
        if params is not None and rows is not None:
            raise PermanentError('give "params" or "rows", not both')
        database, engine = _open(settings, url, sql)
        if rows == []:
            return {"rows": [], "count": 0}
        with _as_call_errors(database, url), engine.connect() as connection:
            with _interrupting(connection, ctx):
                database.begin(connection)
                values = database.bindable(connection, rows or [params or {}])
                may_have_committed = not database.can_roll_back()
                answer = _run(database, connection, values, ctx)
                may_have_written = database.may_have_written(connection)
            _stop_if_cancelled(ctx)
            try:
                connection.commit()
            except exc.DBAPIError as error:
                if error.connection_invalidated and may_have_written:
                    may_have_committed = True
                    raise _lost_commit(database.cause(error), idempotent) from None
                raise
            return answer
    except CallError as error:
        error.had_no_effect = not may_have_committed
        raise


@contextmanager
def _as_call_errors(database: Database, url: str) -> Iterator[None]:
    try:
        yield
    except exc.StatementError as error:
        kind = ToolError if database.is_transient(error) else PermanentError
        raise kind(f"{without_password(url)}: {database.cause(error)}") from None
    except (InputError, OverflowError, UnicodeError) as error:
        raise PermanentError(str(error)) from None


def _open(settings: Settings, url: str, sql: str) -> tuple[Database, Engine]:
    try:
        address = make_url(url)
        kind = SQLite if address.get_backend_name() == "sqlite" else Database
        if address.get_backend_name() in ("postgres", "postgresql"):
            from runner.tools.builtin.sql_postgresql import PostgreSQL  # Its driver is an extra.

            kind = PostgreSQL
        database = kind(settings, address, sql)
        return database, database.engine()
    except (exc.ArgumentError, ValueError):
        raise PermanentError(
            '"url" is not the address of a database, such as sqlite:///shop.db or postgresql://…'
        ) from None
    except ImportError as error:
        extra = 'Briefrun\'s "postgres" extra' if error.name == "psycopg" else error.name
        raise PermanentError(f"this worker has no driver for it: install {extra}") from None


def _run(
    database: Database, connection: Connection, values: list[Values], ctx: ToolContext
) -> Answer:
    """The result is built before the commit, so one that cannot be stored is rolled back."""
    found, changed = _ResultRows(database.settings), 0
    for index, one in enumerate(values, 1):
        result = database.execute(connection, one)
        if result.returns_rows:  # `executemany` would drop the rows, so run these one at a time.
            found.add(result)
        else:
            changed += database.changes(connection, result)
            if database.can_count_many() and (rest := values[index:]):
                result = connection.execute(database.statement, rest)
                changed += database.changes(connection, result)
                break
        _stop_if_cancelled(ctx)
    return {"rows": found.rows, "count": len(found.rows) or changed}


def _stop_if_cancelled(ctx: ToolContext) -> None:
    if ctx.cancelled:
        raise ToolError("stopped, and rolled back")


def _lost_commit(cause: str, idempotent: bool) -> CallError:
    if idempotent:
        return ToolError(f"the connection was lost during the commit: {cause}")
    return PermanentError(
        "the connection was lost during the commit, so the statement may have taken "
        f"effect. Look before you retry it: {cause}"
    )


class _ResultRows:
    """The rows that a statement has given, as JSON values."""

    def __init__(self, settings: Settings) -> None:
        self.rows: list[dict[str, Any]] = []
        self._settings = settings
        self._room = self._most = max(settings.max_value_bytes, settings.max_payload_bytes)

    def add(self, result: CursorResult[Any]) -> None:
        names = list(result.keys())
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise PermanentError(f'two columns are named "{twice}"; rename one with AS')
        for row in result:
            record = dict(zip(names, map(_plain, row), strict=True))
            encoded = encode_result(record, self._settings, f"row {len(self.rows) + 1}")
            self._room -= len(encoded) + 1
            if self._room < 0:
                limit = too_large(self._most, "BRIEFRUN_MAX_VALUE_BYTES")
                raise PermanentError(f"the result is {limit}")
            self.rows.append(json.loads(encoded))


def _plain(value: Any) -> Any:
    match value:
        case Decimal():
            return f"{value:f}"
        case float() if not math.isfinite(value):
            return str(Decimal(value))
        case list() | tuple():
            return [_plain(one) for one in value]
        case bytes() | memoryview():
            return base64.b64encode(value).decode()
        case timedelta():
            return value.total_seconds()
        case IPv4Address() | IPv6Address() | IPv4Network() | IPv6Network():
            return str(value)
    return value


@contextmanager
def _interrupting(connection: Connection, ctx: ToolContext) -> Iterator[None]:
    """End the statement on a timeout or a cancel, or its locks would block the retry."""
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
