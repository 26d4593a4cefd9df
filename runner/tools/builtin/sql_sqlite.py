"""`sql_query` on SQLite."""

import re
import sqlite3
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, Engine, event, exc, text

from runner.common.errors import PermanentError
from runner.common.settings import Settings
from runner.common.wording import quoted
from runner.tools.builtin.own_files import OwnFiles, sqlite_paths
from runner.tools.builtin.sql_database import Database, Values
from runner.tools.builtin.sql_text import QUOTED_IN_SQLITE, for_sqlalchemy, unquoted, with_backticks

_LOCK_WAIT = 30
_NOT_PLANNED = ("", "EXPLAIN", "PRAGMA", "VACUUM")
_TRANSIENT_CODES = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_SCHEMA),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM),
    sqlite3.SQLITE_INTERRUPT,
)


class SQLite(Database):
    """SQLite takes an unknown name in double quotes for a string, so a typo can match every row.

    Python 3.11 cannot switch that off. A name in backticks is never a string, so SQLite is first
    asked to plan the statement in that form. It runs as written, because the text of an
    expression is also the name of its column.
    """

    def __init__(self, settings: Settings, address: URL, sql: str) -> None:
        words = unquoted(sql, QUOTED_IN_SQLITE).upper()
        sql = for_sqlalchemy(sql, QUOTED_IN_SQLITE)
        self._strict = with_backticks(sql)
        # The names in a view or a trigger are looked up only when it is used.
        is_stored = re.match(r"CREATE\s+(TEMP\w*\s+)?(VIEW|TRIGGER)\b", words)
        super().__init__(settings, address, self._strict if is_stored else sql)
        self._verb = re.split(r"\W", words, maxsplit=1)[0]
        self._checks_names = self._strict != sql and self._verb not in _NOT_PLANNED
        self._own = OwnFiles(settings)
        self._refusal: str | None = None

    def engine(self) -> Engine:
        engine = self._engine(timeout=_LOCK_WAIT)
        # The name as the driver gets it, whichever parts of the address it is made from.
        [name], _ = engine.dialect.create_connect_args(engine.url)
        if refusal := self._refusal_of(name):
            raise PermanentError(refusal)
        event.listen(engine, "connect", self._prepare)
        return engine

    def begin(self, connection: Connection) -> None:
        if self._verb not in ("VACUUM", "PRAGMA", "BEGIN"):
            connection.exec_driver_sql("BEGIN")

    def bindable(self, connection: Connection, rows: list[Values]) -> list[Values]:
        rows = super().bindable(connection, rows)
        if self._checks_names:
            connection.execute(text(f"EXPLAIN {self._strict}"), rows[0]).close()
        return rows

    def can_count_many(self) -> bool:
        return self._verb != "WITH"

    def changes(self, connection: Connection, result: CursorResult[Any]) -> int:
        if self.can_count_many():
            return super().changes(connection, result)
        return int(connection.exec_driver_sql("SELECT changes()").scalar_one())

    def is_transient(self, error: exc.StatementError) -> bool:
        """The driver raises `OperationalError` for a mistake in the statement too."""
        return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _TRANSIENT_CODES

    def cause(self, error: exc.StatementError) -> str:
        cause = self._refusal or super().cause(error)
        name = cause.removeprefix("no such column: ")
        if name != cause and f'"{name}"' in self.statement.text:
            cause += "; double quotes are for names, and single quotes for text"
        return cause

    def _prepare(self, driver: sqlite3.Connection, _: Any) -> None:
        driver.isolation_level = None  # The driver begins transactions for only some statements.
        driver.execute("PRAGMA foreign_keys = ON")
        driver.set_authorizer(self._authorize)

    def _authorize(self, action: int, name: str | None, *_: str | None) -> int:
        """VACUUM INTO attaches its file too, so this sees the name however it was worked out."""
        if action == sqlite3.SQLITE_ATTACH and (refusal := self._refusal_of(name)):
            self._refusal = refusal
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    def _refusal_of(self, name: str | None) -> str | None:
        if name is None:
            return "ATTACH needs its file's name written out, to tell it from Briefrun's own files"
        if name != ":memory:" and any(path in self._own for path in sqlite_paths(name)):
            return f"{quoted(name)} is one of Briefrun's own files; keep your data in another"
        return None
