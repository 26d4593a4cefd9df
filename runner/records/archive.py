"""The archive of runs that have ended."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, tuple_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from runner.records.database import PAGE, Database, pages
from runner.records.tables import RunRow, SuccessRow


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

    def fields(self, runs: Sequence[str]) -> dict[str, tuple[str, str]]:
        """The summary and the details of each of a few runs."""
        query = select(RunRow.id, RunRow.summary, RunRow.details).where(col(RunRow.id).in_(runs))
        with self._database.reading() as session:
            return {run: (summary, details) for run, summary, details in session.exec(query)}

    def summary(self, run: str) -> str | None:
        with self._database.reading() as session:
            return session.exec(select(RunRow.summary).where(RunRow.id == run)).first()

    def id_of_key(self, workflow: str, key: str) -> str | None:
        keyed = select(RunRow.id).where(RunRow.workflow == workflow, RunRow.key == key)
        with self._database.reading() as session:
            return session.exec(keyed).first()

    def ids_beginning(self, prefix: str, most: int) -> set[str]:
        # Ids are hexadecimal. Unlike LIKE, a range uses the index in any collation.
        within = col(RunRow.id).between(prefix, prefix + "f" * 32)
        matching = select(RunRow.id).where(within, col(RunRow.id).startswith(prefix)).limit(most)
        with self._database.reading() as session:
            return set(session.exec(matching))

    def newest_first(
        self,
        *,
        workflow: str | None,
        version: int | None,
        status: str | None,
        since: datetime | None,
        page: int | None,
        or_ended: bool = False,
        before: tuple[datetime, str] | None = None,
    ) -> Iterator[list[str]]:
        """The summaries of the matching runs, a page at a time."""
        query = select(RunRow.created_at, RunRow.id, RunRow.summary)
        equal = {"workflow": workflow, "version": version, "status": status}
        query = query.filter_by(**{name: v for name, v in equal.items() if v is not None})
        if workflow is None:  # The items of blocks are shown within their runs.
            query = query.where(~col(RunRow.workflow).contains("/"))
        if since is not None:
            query = query.where((RunRow.finished_at if or_ended else RunRow.created_at) >= since)
        created_at, run = col(RunRow.created_at), col(RunRow.id)
        size = min(page or PAGE, PAGE)
        query = query.order_by(created_at.desc(), run.desc()).limit(size)
        while True:
            following = query if before is None else query.where(tuple_(created_at, run) < before)
            with self._database.reading() as session:
                rows = session.exec(following).all()
            if not rows:
                return
            yield [summary for _, _, summary in rows]
            before = rows[-1][0], rows[-1][1]

    def prune(self, ended_before: datetime) -> int:
        """Delete old runs, in transactions short enough for others to write between them."""
        is_old = col(RunRow.finished_at) < ended_before
        some = select(RunRow.id).where(is_old).limit(1000)
        total = 0
        while True:
            with self._database.writing() as session:
                gone = session.exec(delete(RunRow).where(is_old, col(RunRow.id).in_(some))).rowcount
            if not gone:
                return total
            total += gone
