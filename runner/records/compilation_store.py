"""The rows of compilations, which any web server can read."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import delete, text, update
from sqlmodel import Session, col, select

from runner.records.database import Database
from runner.records.tables import CompilationRow

KEPT_SECONDS = 30 * 86400


class CompilationTable:
    """Within one transaction. `now` is on a clock that all who use the database share."""

    def __init__(self, session: Session, now: float) -> None:
        self._session, self.now = session, now

    def find(self, id: str) -> CompilationRow | None:
        return self._session.get(CompilationRow, id) if id.isalnum() else None

    def open(self, most: int) -> Sequence[CompilationRow]:
        """Those that are not closed, newest first."""
        query = select(CompilationRow).where(~col(CompilationRow.is_closed))
        newest = col(CompilationRow.started_at).desc()
        return self._session.exec(query.order_by(newest).limit(most)).all()

    def seen_lately(self, digest: str, seconds: float) -> Sequence[CompilationRow]:
        same = CompilationRow.digest == digest, CompilationRow.seen_at > self.now - seconds
        return self._session.exec(select(CompilationRow).where(*same)).all()

    def add(self, row: CompilationRow) -> None:
        """It takes the place of any with the same request. Old ones are deleted."""
        same = col(CompilationRow.digest) == row.digest
        self._session.exec(update(CompilationRow).where(same).values(is_closed=True))
        is_old = col(CompilationRow.seen_at) < self.now - KEPT_SECONDS
        self._session.exec(delete(CompilationRow).where(is_old))
        self._session.add(row)

    def change(self, id: str, **values: object) -> None:
        own = col(CompilationRow.id) == id
        self._session.exec(update(CompilationRow).where(own).values(**values))


class CompilationRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def reading(self) -> Iterator[CompilationTable]:
        with self._database.reading() as session:
            yield CompilationTable(session, self._now(session))

    @contextmanager
    def writing(self, *, exclusive: bool = False) -> Iterator[CompilationTable]:
        with self._database.writing(exclusive=exclusive) as session:
            yield CompilationTable(session, self._now(session))

    def _now(self, session: Session) -> float:
        """Not Redis's clock, since compiling works without Redis."""
        if self._database.is_sqlite:
            return time.time()
        clock = text("SELECT extract(epoch FROM clock_timestamp())")
        return float(session.connection().execute(clock).scalar_one())
