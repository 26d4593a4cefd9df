"""`sql_query` on PostgreSQL."""

import re
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, Engine, exc

from runner.common.errors import PermanentError
from runner.common.settings import Settings
from runner.tools.builtin.sql_database import Database, Values
from runner.tools.builtin.sql_postgresql_values import bindable, load_exactly
from runner.tools.builtin.sql_text import QUOTED_IN_POSTGRESQL, for_sqlalchemy, unquoted

_CONNECT_TIMEOUT = 10

# Whether the role, or one that it may become, can reach the tables of a Briefrun in this database.
# Asking the server works for every spelling of the address, and for poolers and replicas.
_REACHES_OUR_TABLES = """
SELECT 1
FROM pg_catalog.pg_class mark
JOIN pg_catalog.pg_namespace space ON space.oid = mark.relnamespace
JOIN pg_catalog.pg_class ours ON (ours.relnamespace, ours.relowner) = (space.oid, mark.relowner)
JOIN pg_catalog.pg_roles who ON pg_catalog.pg_has_role(session_user, who.oid, 'MEMBER')
WHERE mark.relname = 'briefrun_identity' AND ours.relname ~ '^briefrun_' AND ours.relkind = 'r'
  AND (who.oid IN (ours.relowner, space.nspowner)
    OR pg_catalog.has_table_privilege(who.oid, ours.oid, 'DELETE, TRUNCATE, TRIGGER')
    OR pg_catalog.has_any_column_privilege(who.oid, ours.oid, 'SELECT, INSERT, UPDATE'))
LIMIT 1
"""

_NOT_IN_A_TRANSACTION = "25001"
# The server's refusal names the command, in any language. DROP DATABASE and ALTER SYSTEM stay
# refused: they would reach Briefrun's database from another.
_MAY_RUN_ALONE = re.compile("VACUUM|CONCURRENTLY|REINDEX|CLUSTER|CREATE DATABASE")

_TRANSIENT_STATES = (
    "08",  # The connection.
    "25006",  # Read-only, as the old primary is in a failover.
    *("25P03", "25P04"),  # The transaction took too long.
    "40",  # A deadlock, or a conflict with another transaction.
    "53",  # No room, memory or connections.
    *("55006", "55P03"),  # In use, or locked.
    *("57", "58"),  # Cancelled, shut down, or a fault of the machine.
)
# libpq gives no SQLSTATE for a failure to connect, and PgBouncer gives 08P01 for all its errors.
_PERMANENT_REFUSAL = re.compile(
    r'(?:role|database) ".*" does not exist|no such (?:database|user)|authentication failed'
    r"|no password supplied|no pg_hba\.conf entry|not permitted to log in"
    r"|permission denied for database|invalid \w+ value"
)


class PostgreSQL(Database):
    def __init__(self, settings: Settings, address: URL, sql: str) -> None:
        address = address.set(drivername="postgresql+psycopg")
        super().__init__(settings, address, for_sqlalchemy(sql, QUOTED_IN_POSTGRESQL))
        words = unquoted(sql, QUOTED_IN_POSTGRESQL)
        self._is_one_statement = ";" not in words
        self._commits_itself = bool(re.search(r"(?i);\s*(commit|end)\b", words))

    def engine(self) -> Engine:
        # Nothing is prepared: behind PgBouncer it would stay on a connection that others get.
        return self._engine(
            connect_timeout=_CONNECT_TIMEOUT, client_encoding="utf8", prepare_threshold=None
        )

    def begin(self, connection: Connection) -> None:
        if connection.exec_driver_sql(_REACHES_OUR_TABLES).first():
            raise PermanentError(
                "this is Briefrun's own database, and the role can reach Briefrun's tables. Keep "
                "your tables in another database, or connect as a role that has no rights to "
                "Briefrun's tables and does not own their schema"
            )
        load_exactly(connection)

    def bindable(self, connection: Connection, rows: list[Values]) -> list[Values]:
        return bindable(connection, self.statement, rows)

    def execute(self, connection: Connection, values: Values) -> CursorResult[Any]:
        try:
            return super().execute(connection, values)
        except exc.DBAPIError as error:
            needs_none = _state_of(error) == _NOT_IN_A_TRANSACTION and self._is_one_statement
            if not (needs_none and _MAY_RUN_ALONE.search(str(error.orig))):
                raise
        connection.rollback()
        return super().execute(connection.execution_options(isolation_level="AUTOCOMMIT"), values)

    def can_roll_back(self) -> bool:
        return not self._commits_itself

    def may_have_written(self, connection: Connection) -> bool:
        assigned = "SELECT pg_catalog.txid_current_if_assigned() IS NOT NULL"
        return bool(connection.exec_driver_sql(assigned).scalar_one())

    def is_transient(self, error: exc.StatementError) -> bool:
        state = _state_of(error)
        if state in (None, "08P01") and _PERMANENT_REFUSAL.search(str(error.orig)):
            return False
        return state.startswith(_TRANSIENT_STATES) if state else super().is_transient(error)


def _state_of(error: exc.StatementError) -> str | None:
    return getattr(error.orig, "sqlstate", None)
