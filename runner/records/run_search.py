"""Listing the archived runs that match, newest first.

Each condition has an index in that order. With several, a database's planner misjudges how many
runs meet them all, and reads far too many. So we go back in windows of time, and in each we read
the index that has the fewest entries there, and look up the other conditions for each entry.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, literal, select, tuple_
from sqlalchemy.orm import aliased
from sqlmodel import col

from runner.records.database import PAGE, Database
from runner.records.tables import RunRow, TermRow

FIRST_WINDOW = 1000
"""How many entries the first window has. Each has four times as many as the one before."""

Position = tuple[datetime, str]
"""The creation time and the id of a run."""


@dataclass(frozen=True)
class Search:
    workflow: str | None = None
    version: int | None = None
    status: str | None = None
    key: str | None = None
    terms: Sequence[int] = ()
    error: str | None = None
    """Words that the error holds, as `search_terms.searchable` gives them."""
    since: datetime | None = None
    or_ended: bool = False
    """`since` is for the time of its end, and not that of its creation."""
    cause: str | None = None


class _Index(NamedTuple):
    created_at: Any
    run: Any
    bounds: Sequence[Any]
    """The conditions that choose a part of the index."""
    filters: Sequence[Any] = ()
    """Those that are tested for each entry in that part."""

    def positions(self, since: datetime | None, before: Position | None) -> Select[Any]:
        query: Select[Any] = select(self.created_at, self.run).where(*self.bounds)
        query = query if since is None else query.where(self.created_at >= since)
        query = query if before is None else query.where(self.position < before)
        return query.order_by(self.created_at.desc(), self.run.desc())

    @property
    def position(self) -> Any:
        return tuple_(self.created_at, self.run)

    def has_entry_of(self, other: "_Index") -> Any:
        """Unlike EXISTS, a subquery that gives a value is never rewritten as a join."""
        same = self.created_at == other.created_at, self.run == other.run
        found = select(literal(1)).where(*same, *self.bounds, *self.filters)
        return found.scalar_subquery().is_not(None)


def summaries(
    database: Database, search: Search, before: Position | None, page: int | None
) -> Iterator[list[str]]:
    """The summaries of the matching runs, a page at a time."""
    indexes, since = _indexes(search), None if search.or_ended else search.since
    size, window = min(page or PAGE, PAGE), FIRST_WINDOW
    while True:
        with database.reading() as session:
            connection = session.connection()
            lead, end = _sparsest(connection, indexes, since, before, window)
            others = (index.has_entry_of(lead) for index in indexes if index is not lead)
            query = lead.positions(since, before).where(*lead.filters, *others)
            query = query if end is None else query.where(lead.position >= end)
            found = query.limit(size).subquery()
            created_at, run = found.c
            summary = select(col(RunRow.summary)).where(col(RunRow.id) == run).scalar_subquery()
            rows = connection.execute(
                select(created_at, run, summary).order_by(created_at.desc(), run.desc())
            ).all()
        yield [text for _, _, text in rows if text]
        if len(rows) == size:
            before, size = (rows[-1][0], rows[-1][1]), PAGE
        elif end is None:
            return
        else:
            before, window = end, window * 4


def _sparsest(
    connection: Connection,
    indexes: Sequence[_Index],
    since: datetime | None,
    before: Position | None,
    window: int,
) -> tuple[_Index, Position | None]:
    """The index whose next entries reach furthest back, and how far. `None` is all the way."""
    if len(indexes) == 1:
        return indexes[0], None
    ends = []
    for index in indexes:
        last: Any = connection.execute(
            index.positions(since, before).offset(window).limit(1)
        ).first()
        if last is None:
            return index, None
        ends.append((index, (last[0], last[1])))
    return min(ends, key=lambda pair: pair[1])


def _indexes(search: Search) -> list[_Index]:
    indexes = []
    for term in search.terms:
        entry = aliased(TermRow)
        indexes.append(_Index(entry.created_at, entry.run, [entry.term == term]))
    if search.error is not None:
        failed = aliased(RunRow)
        holds = col(failed.error).contains(search.error, autoescape=True)
        indexes.append(
            _Index(failed.created_at, failed.id, [col(failed.error).is_not(None)], [holds])
        )
    if search.cause is not None:
        caused = aliased(RunRow)
        indexes.append(_Index(caused.created_at, caused.id, [caused.cause == search.cause]))
    run, filters = aliased(RunRow), list[Any]()
    equal = {name: getattr(search, name) for name in ("workflow", "version", "status", "key")}
    bounds = [getattr(run, name) == value for name, value in equal.items() if value is not None]
    # The items of blocks are shown within their runs. They are in none of the indexes above.
    if search.workflow is None and not indexes:
        filters.append(~col(run.workflow).contains("/"))
    if search.since is not None and search.or_ended:
        filters.append(run.finished_at >= search.since)
    if bounds or filters:
        indexes.append(_Index(run.created_at, run.id, bounds, filters))
    return indexes
