"""The archive of runs that have ended."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, func, insert, text
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from runner.records.database import Database, pages
from runner.records.run_search import Position, Search, summaries
from runner.records.tables import CheckpointRow, RunRow, SuccessRow, TermRow


class NewRunRow(NamedTuple):
    """The columns of a `RunRow`, which would take a third of the time of archiving to construct."""

    id: str
    workflow: str
    version: int
    key: str | None
    status: str
    revision: int
    created_at: datetime
    finished_at: datetime
    summary: str
    details: str
    journal: str
    error: str | None = None
    cause: str | None = None
    terms: Collection[int] = ()
    """These go to `TermRow`."""

    def columns(self) -> dict[str, Any]:
        return dict(zip(self._fields[:-1], self, strict=False))


class Cause(NamedTuple):
    cause: str
    runs: int
    oldest_version: int
    first_at: datetime
    last_at: datetime
    summary: str
    """That of its newest run."""


_ADD_TERMS = text(
    "INSERT INTO briefrun_run_terms (term, created_at, run) SELECT * FROM unnest("
    "CAST(:terms AS bigint[]), CAST(:times AS timestamptz[]), CAST(:runs AS text[])"
    ") ON CONFLICT DO NOTHING"
)


def add_terms(database: Database, session: Session, rows: Sequence[NewRunRow]) -> None:
    """PostgreSQL gets them in one statement, since a statement costs several times its row."""
    entries = [(term, row.created_at, row.id) for row in rows for term in row.terms]
    if not entries:
        return
    if database.is_sqlite:
        values = [dict(zip(("term", "created_at", "run"), one, strict=True)) for one in entries]
        session.connection().execute(insert(TermRow).prefix_with("OR IGNORE"), values)
    else:
        terms, times, runs = map(list, zip(*entries, strict=True))
        session.connection().execute(_ADD_TERMS, {"terms": terms, "times": times, "runs": runs})


def endings_in_archive(session: Session, runs: Sequence[str]) -> dict[str, datetime]:
    """When each of those runs ended that the archive has."""
    query, found = select(RunRow.id, RunRow.finished_at), dict[str, datetime]()
    for some in pages(runs):
        found.update(session.exec(query.where(col(RunRow.id).in_(some))).all())
    return found


class Archive:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last_success(self, scope: str, before: int | None) -> SuccessRow | None:
        query = select(SuccessRow).where(SuccessRow.scope == scope)
        query = query if before is None else query.where(SuccessRow.at < before)
        with self._database.reading() as session:
            return session.exec(query.order_by(col(SuccessRow.at).desc()).limit(1)).first()

    def prune_successes(self, before: int) -> None:
        """Delete old successes, but keep each scope's latest, which later runs still read."""
        later = aliased(SuccessRow)
        is_overtaken = exists().where(
            col(later.scope) == SuccessRow.scope,
            col(later.at) > SuccessRow.at,
            col(later.at) < before,
        )
        with self._database.writing() as session:
            session.exec(delete(SuccessRow).where(is_overtaken))

    def forget_successes(self, rows: Sequence[SuccessRow]) -> None:
        """For a run that is undone."""
        for row in rows:
            with self._database.writing() as session:
                session.exec(
                    delete(SuccessRow).filter_by(scope=row.scope, at=row.at, value=row.value)
                )

    def statuses(self, runs: Sequence[str]) -> dict[str, str]:
        return self._of_each(RunRow.status, runs)

    def summaries(self, runs: Sequence[str]) -> dict[str, str]:
        return self._of_each(RunRow.summary, runs)

    def _of_each(self, column: Any, runs: Sequence[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        with self._database.reading() as session:
            for some in pages(runs):
                among = col(RunRow.id).in_(some)
                found.update(session.exec(select(RunRow.id, column).where(among)).all())
        return found

    def get(self, run: str) -> RunRow | None:
        with self._database.reading() as session:
            return session.get(RunRow, run)

    def id_of_key(self, workflow: str, key: str) -> str | None:
        return self.ids_of_keys(workflow, [key]).get(key)

    def ids_of_keys(self, workflow: str, keys: Sequence[str]) -> dict[str, str]:
        query, found = select(RunRow.key, RunRow.id), dict[Any, str]()
        with self._database.reading() as session:
            for some in pages(keys):
                among = RunRow.workflow == workflow, col(RunRow.key).in_(some)
                found.update(session.exec(query.where(*among)).all())
        return found

    def newest_first(
        self, search: Search, before: Position | None, page: int | None
    ) -> Iterator[list[str]]:
        """The summaries of the matching runs, a page at a time."""
        return summaries(self._database, search, before, page)

    def causes(self, workflow: str | None, since: datetime | None, most: int) -> list[Cause]:
        """The latest first. A run that has a checkpoint has gone on since it failed."""
        ended = col(RunRow.finished_at)
        is_resumed = exists().where(col(CheckpointRow.run) == RunRow.id)
        failed: list[Any] = [col(RunRow.cause).is_not(None), ~is_resumed]
        failed += [] if workflow is None else [RunRow.workflow == workflow]
        failed += [] if since is None else [RunRow.created_at >= since]
        last = func.max(ended).label("last")
        columns = func.count(), func.min(RunRow.version), func.min(ended), last
        groups: Any = select(RunRow.cause).add_columns(*columns).where(*failed)
        groups = groups.group_by(RunRow.cause).order_by(last.desc()).limit(most)
        found = groups.subquery()
        newest = select(RunRow.summary).where(RunRow.cause == found.c.cause, *failed)
        summary = newest.order_by(col(RunRow.created_at).desc()).limit(1).scalar_subquery()
        query = found.select().add_columns(summary).order_by(found.c.last.desc())
        with self._database.reading() as session:
            return [Cause(*row) for row in session.connection().execute(query)]

    def prune(self, ended_before: datetime) -> int:
        """Delete old runs, in transactions short enough for others to write between them."""
        is_old = col(RunRow.finished_at) < ended_before
        some = select(RunRow.id).where(is_old).limit(1000)
        old = delete(RunRow).where(is_old, col(RunRow.id).in_(some))
        total = 0
        while True:
            with self._database.writing() as session:
                connection = session.connection()
                gone = connection.execute(
                    old.returning(col(RunRow.created_at), col(RunRow.id))
                ).all()
                for page in pages(gone):
                    times, runs = zip(*page, strict=True)
                    theirs = col(TermRow.created_at).in_(times), col(TermRow.run).in_(runs)
                    connection.execute(delete(TermRow).where(*theirs))
            if not gone:
                return total
            total += len(gone)
