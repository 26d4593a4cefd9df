"""Counts and durations of archived runs, which the index `runs_with_times` gives by itself."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, cast, extract
from sqlmodel import Session, col, func, select

from runner.records.tables import RunRow, VersionRow


class Total(NamedTuple):
    runs: int
    longest: int
    """In milliseconds."""


class RunTotals:
    """The runs of one workflow or of all, without the items of blocks."""

    def __init__(self, session: Session, workflow: str | None, *, is_sqlite: bool) -> None:
        self._session = session
        # Naming the workflows lets each be read from its own part of the index.
        names: Any = [workflow] if workflow else select(VersionRow.workflow).distinct()
        self._is_wanted = col(RunRow.workflow).in_(names)
        start, end = col(RunRow.created_at), col(RunRow.finished_at)
        seconds: Any = extract("epoch", end - start)
        if is_sqlite:
            seconds = (func.julianday(end) - func.julianday(start)) * 86_400
        self._took = cast(func.round(seconds * 1000), BigInteger)

    def by_status(self, since: datetime, until: datetime) -> dict[str, Total]:
        # Without the concatenation, SQLite prefers an index that is in the order of the groups.
        status = col(RunRow.status).concat("").label("outcome")
        query = select(status, func.count(), func.max(self._took)).where(*self._in(since, until))
        rows = self._session.exec(query.group_by("outcome"))
        return {status: Total(count, longest) for status, count, longest in rows}

    def durations(self, since: datetime, until: datetime, skip: int, most: int) -> list[int]:
        """Some of the milliseconds that done and failed runs took, shortest first."""
        query = select(self._took).where(*self._in(since, until), RunRow.status != "cancelled")
        return list(self._session.exec(query.order_by(self._took).offset(skip).limit(most)))

    def _in(self, since: datetime, until: datetime) -> list[Any]:
        return [self._is_wanted, RunRow.created_at >= since, RunRow.created_at < until]
