"""What `sql_query` does on any database. SQLite and PostgreSQL each refine it."""

import json
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, Engine, NullPool, create_engine, exc, text

from runner.common.settings import Settings

Values = dict[str, Any]


class Database:
    """Runs one statement on one database."""

    def __init__(self, settings: Settings, address: URL, sql: str) -> None:
        self.settings = settings
        self.address = address
        self.statement = text(sql)

    def engine(self) -> Engine:
        return self._engine()

    def begin(self, connection: Connection) -> None:
        """Prepare a new connection, which is then in a transaction if the statement allows one."""

    def bindable(self, connection: Connection, rows: list[Values]) -> list[Values]:
        return [{name: json_if_nested(value) for name, value in row.items()} for row in rows]

    def execute(self, connection: Connection, values: Values) -> CursorResult[Any]:
        return connection.execute(self.statement, values)

    def can_count_many(self) -> bool:
        """Whether the driver counts the changes when it runs the statement for many rows."""
        return True

    def changes(self, connection: Connection, result: CursorResult[Any]) -> int:
        return max(result.rowcount, 0)

    def can_roll_back(self) -> bool:
        """Whether a failure before the commit is sure to leave the database as it was."""
        return True

    def may_have_written(self, connection: Connection) -> bool:
        return True

    def is_transient(self, error: exc.StatementError) -> bool:
        return isinstance(error, exc.OperationalError | exc.InterfaceError)

    def cause(self, error: exc.StatementError) -> str:
        """The driver's message, without the statement and the values that SQLAlchemy adds."""
        cause = str(error.orig).partition(" (Background on this error")[0].strip()
        if "required for bind parameter" in cause:
            cause += r"; write a colon that names no value as \:"
        return cause

    def _engine(self, **defaults: Any) -> Engine:
        options = {name: v for name, v in defaults.items() if name not in self.address.query}
        return create_engine(self.address, poolclass=NullPool, connect_args=options)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def json_if_nested(value: Any) -> Any:
    return as_json(value) if isinstance(value, dict | list) else value
