"""The connection to SQLite or PostgreSQL, its transactions and its migrations."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    Engine,
    Executable,
    Row,
    create_engine,
    event,
    exc,
    inspect,
    make_url,
    text,
)
from sqlmodel import Session, SQLModel, select

from runner.common.errors import InputError, UnreachableError
from runner.common.settings import Settings, without_password
from runner.records.lookups import REVISION, REVISION_TABLE, Rows, address_of, own_file
from runner.records.tables import IdentityRow

MIGRATIONS = Path(__file__).parent / "migrations"

PAGE = 200
LOCK_WAIT = 60
CONNECT_TIMEOUT = 4
_ADVISORY_LOCK = int.from_bytes(b"briefrun")
_READ_ONLY = "25006"

T = TypeVar("T")

Around = Callable[["Database", Session], AbstractContextManager[None]]
around_edits = ContextVar[Around | None]("around_edits", default=None)
"""It goes around the work of each exclusive transaction, so that an audit entry can join it."""


def pages(names: Sequence[T]) -> Iterator[Sequence[T]]:
    """As many at a time as one IN may list."""
    return (names[start : start + PAGE] for start in range(0, len(names), PAGE))


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _parse(settings)
        self.address = address_of(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._engine = _sqlite(url) if self.is_sqlite else _postgresql(url)
        self._writers: set[int] = set()

    @property
    def is_writing(self) -> bool:
        """Whether this thread is inside a write transaction."""
        return threading.get_ident() in self._writers

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._translating_errors(), Session(self._engine, expire_on_commit=False) as session:
            yield session

    def first(self, query: Executable, **values: Any) -> Row[Any] | None:
        """The first row, without a session. For a prebuilt query this costs a fifth as much."""
        with self._translating_errors(), self._engine.connect() as connection:
            return connection.execute(query, values).first()

    def rows(self, query: str, values: Mapping[str, Any]) -> Rows:
        with self._translating_errors(), self._engine.connect() as connection:
            return connection.execute(text(query), values).all()

    @contextmanager
    def writing(self, *, exclusive: bool = False) -> Iterator[Session]:
        """A write transaction. Those that are `exclusive` run one at a time, on any machine."""
        with self.reading() as session:
            connection = session.connection()
            if self.is_sqlite:
                # SQLite waits for the write lock only if the transaction asks for it before
                # reading.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # A frozen process must not hold its locks for ever.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
                if exclusive:
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
            self._writers.add(threading.get_ident())
            try:
                around = around_edits.get()
                with around(self, session) if around and exclusive else nullcontext():
                    yield session
            finally:
                self._writers.discard(threading.get_ident())
            session.commit()

    def upsert(
        self,
        session: Session,
        table: type[SQLModel],
        key: Sequence[str],
        rows: Sequence[Mapping[str, Any]],
        *,
        if_higher: str | None = None,
    ) -> None:
        """Insert rows, or replace those with the same key, perhaps only where a column rises."""
        if not rows:
            return
        insert = import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}").insert(table)
        changed = [name for name in rows[0] if name not in key] or key
        statement = insert.on_conflict_do_update(
            index_elements=key,
            set_={name: insert.excluded[name] for name in changed},
            where=getattr(table, if_higher) < insert.excluded[if_higher] if if_higher else None,
        )
        session.connection().execute(statement, rows)

    @cached_property
    def identity(self) -> str:
        with self.reading() as session:
            return session.exec(select(IdentityRow.id)).one()

    def revision(self) -> str | None:
        """The latest migration that the database has had."""
        with self.reading() as session:
            connection = session.connection()
            if not inspect(connection).has_table(REVISION_TABLE):
                return None
            found: str | None = connection.scalar(text(f"SELECT version_num FROM {REVISION_TABLE}"))
            return found

    def migrate(self) -> bool:
        """Bring the tables up to date. False if they already were."""
        found = self.revision()
        if found == REVISION:
            return False
        if found is not None and found > REVISION:
            raise InputError(
                f"the database at {self.address} has had migration {found}, and this Briefrun "
                f"knows them up to {REVISION}: upgrade Briefrun"
            )
        from alembic import command, config

        with self.writing(exclusive=True) as session:
            alembic = config.Config(attributes={"connection": session.connection()})
            alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(alembic, "head")
        return True

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (exc.IntegrityError, exc.DataError):
            raise
        except exc.DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == _READ_ONLY:
                self._engine.dispose()  # After a failover, the pool still leads to the old primary.
            cause = str(error.orig).strip().partition("\n")[0]
            raise UnreachableError(f"cannot use the database at {self.address}: {cause}") from None


def _parse(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(own_file(settings)))
    try:
        url = make_url(settings.database_url)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    # An @ in the host is the rest of a password, which the driver's errors would show.
    if url.get_backend_name() in ("postgres", "postgresql") and "@" not in (url.host or ""):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise InputError(
        f"BRIEFRUN_DATABASE_URL: {without_password(settings.database_url)} is not an address such "
        "as postgresql://user:password@host/database or sqlite:///path/to/file.db "
        "(in a password, write @ as %40)"
    )


def _postgresql(url: URL) -> Engine:
    timeouts = {
        "connect_timeout": CONNECT_TIMEOUT,
        "keepalives_idle": 15,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
    }
    options: dict[str, int | None] = {k: v for k, v in timeouts.items() if k not in url.query}
    # Behind PgBouncer, a prepared statement stays on a connection that another client gets next.
    options["prepare_threshold"] = None
    try:
        return create_engine(url, connect_args=options, pool_pre_ping=True, max_overflow=-1)
    except ImportError:
        raise InputError(
            "BRIEFRUN_DATABASE_URL: PostgreSQL needs a driver; install Briefrun with its "
            "`postgres` extra"
        ) from None


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": LOCK_WAIT}, max_overflow=-1)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # `writing` begins the transactions.
    deadline = time.monotonic() + LOCK_WAIT
    while True:
        try:
            # Switching to WAL, which a new file needs, does not wait for locks by itself.
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = FULL")
