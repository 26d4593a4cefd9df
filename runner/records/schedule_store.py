"""Schedules, and the record of their ticks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import delete
from sqlmodel import Session, col, func, select

from runner.common.errors import NotFoundError, suggest
from runner.records.database import Database, pages
from runner.records.tables import ScheduleRow, TickRow
from runner.records.webhook_addresses import keep_addresses

PENDING = ("due", "queued", "to_retry", "starting")

_SOONEST = select(func.min(ScheduleRow.due_at))


class ScheduleTables:
    """The schedules within one transaction. Changes to the rows that it returns are saved."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def find(self, name: str) -> ScheduleRow | None:
        return self.session.get(ScheduleRow, name) if name.isprintable() else None

    def get(self, name: str) -> ScheduleRow:
        if row := self.find(name):
            return row
        hint = suggest(name, self.session.exec(select(ScheduleRow.name).limit(2000)))
        raise NotFoundError(f"no schedule {name!r}.{hint or ' `briefrun schedule list` has them.'}")

    def all(self, most: int | None = None, after: str = "") -> Sequence[ScheduleRow]:
        query = select(ScheduleRow).where(ScheduleRow.name > after).order_by(ScheduleRow.name)
        return self.session.exec(query.limit(most)).all()

    def due(self, now: int, most: int) -> Sequence[ScheduleRow]:
        due_at = col(ScheduleRow.due_at)
        query = select(ScheduleRow).where(due_at <= now).order_by(due_at).limit(most)
        return self.session.exec(query).all()

    def add(self, *rows: ScheduleRow | TickRow) -> None:
        self.session.add_all(rows)

    def remove(self, row: ScheduleRow) -> None:
        """Ticks that ran are kept, so that adding the schedule again does not repeat them."""
        has_run = col(TickRow.run).is_not(None) | col(TickRow.earlier_runs).is_not(None)
        waiting = _ticks_of(row.name).where(col(TickRow.state).in_(("queued", "to_retry")), has_run)
        for tick in self.session.exec(waiting).all():
            _call_off(tick)
        unrun = col(TickRow.schedule) == row.name, col(TickRow.state) != "started", ~has_run
        self.session.exec(delete(TickRow).where(*unrun))
        keep_addresses(self.session, row)
        self.session.delete(row)

    def redefine(self, row: ScheduleRow, spec: str) -> None:
        keep_addresses(self.session, row)
        row.spec = spec

    def tick(self, schedule: str, at: int) -> TickRow | None:
        return self.session.get(TickRow, (schedule, at))

    def between(self, schedule: str, first: int, last: int) -> dict[int, TickRow]:
        query = _ticks_of(schedule).where(col(TickRow.at).between(first, last))
        return {tick.at: tick for tick in self.session.exec(query)}

    def pending(self, schedule: str, kind: str, most: int = 1000) -> list[TickRow]:
        """Oldest first."""
        query = _ticks_of(schedule).where(
            col(TickRow.state).in_(("due", "queued")), TickRow.kind == kind
        )
        return list(self.session.exec(query.order_by(col(TickRow.at)).limit(most)))

    def backlog(self, schedule: str, most: int) -> list[TickRow]:
        """The ticks that wait for a backfill or a retry, oldest first."""
        retries = _ticks_of(schedule).where(TickRow.state == "to_retry").order_by(TickRow.at)
        waiting = [
            *self.pending(schedule, "backfill", most),
            *self.session.exec(retries.limit(most)),
        ]
        return sorted(waiting, key=lambda tick: tick.at)[:most]

    def at_times(self, schedule: str, times: Sequence[int]) -> dict[int, TickRow]:
        queries = (_ticks_of(schedule).where(col(TickRow.at).in_(some)) for some in pages(times))
        return {tick.at: tick for query in queries for tick in self.session.exec(query)}

    def starting(self, schedule: str) -> list[TickRow]:
        return list(self.session.exec(_ticks_of(schedule).where(TickRow.state == "starting")))

    def count_pending(self, schedule: str) -> int:
        pending = col(TickRow.schedule) == schedule, col(TickRow.state).in_(PENDING)
        return self.session.exec(select(func.count()).select_from(TickRow).where(*pending)).one()

    def count_queued(self, schedule: str) -> Counter[str]:
        """The ticks that wait for their turn: by their kind, or as `retry`."""
        by = col(TickRow.state), col(TickRow.kind)
        waiting = col(TickRow.schedule) == schedule, by[0].in_(("due", "queued", "to_retry"))
        query, counts = select(*by, func.count()).where(*waiting).group_by(*by), Counter[str]()
        for state, kind, count in self.session.exec(query):
            counts["retry" if state == "to_retry" else kind] += count
        return counts

    def backlog_marks(self, schedule: str) -> list[str]:
        """They stay the same while its backlog is worked off, and change when that is added to."""
        own, kind, state = col(TickRow.schedule) == schedule, col(TickRow.kind), col(TickRow.state)
        is_waiting = (state == "to_retry") | ((state == "queued") & (kind == "backfill"))
        last = self.session.exec(select(func.max(TickRow.at)).where(own, is_waiting)).one()
        ever = select(func.count()).where(
            own, (kind == "backfill") | col(TickRow.retry).is_not(None)
        )
        return [] if last is None else [str(last), str(self.session.exec(ever).one())]

    def runs_to_retry(self, schedule: str) -> list[str]:
        query = select(TickRow.run).where(TickRow.schedule == schedule, TickRow.state == "to_retry")
        return [run for run in self.session.exec(query) if run]

    def last_triggered(self, schedule: str) -> int | None:
        """The time of its latest tick that was started by hand."""
        query = select(func.max(TickRow.at)).where(
            TickRow.schedule == schedule,
            col(TickRow.state).in_((*PENDING, "started")),  # This lets the index be used.
            TickRow.kind == "trigger",
        )
        return self.session.exec(query).one()

    def paused_between(self, schedule: str, first: int, last: int) -> list[TickRow]:
        skipped = TickRow.state == "skipped", TickRow.kind == "cron", TickRow.reason == "paused"
        query = _ticks_of(schedule).where(*skipped, col(TickRow.at).between(first, last))
        return list(self.session.exec(query))

    def latest(
        self, schedule: str, most: int, state: str | None = None, before: int | None = None
    ) -> list[TickRow]:
        """Newest first."""
        query = (
            _ticks_of(schedule)
            if state is None
            else _ticks_of(schedule).where(TickRow.state == state)
        )
        query = query if before is None else query.where(TickRow.at < before)
        return list(self.session.exec(query.order_by(col(TickRow.at).desc()).limit(most)))

    def skipped_since(self, time: int) -> list[tuple[str, str | None, int, int]]:
        """Per schedule and reason: the count of skipped ticks, and of those with `since` set."""
        by = col(TickRow.schedule), col(TickRow.reason)
        query = select(*by, func.count(), func.count(col(TickRow.since)))
        query = query.where(TickRow.state == "skipped", TickRow.at >= time)
        return list(self.session.exec(query.group_by(*by).order_by(*by)))


def _call_off(tick: TickRow) -> None:
    """A tick that waited to be retried or run anew is left with the run that it had."""
    if tick.run is None:
        earlier, _, tick.run = str(tick.earlier_runs).rpartition(" ")
        tick.earlier_runs = earlier or None
    tick.state, tick.reason = "started", "its schedule was removed before its turn came"


def _ticks_of(schedule: str) -> Any:
    return select(TickRow).where(TickRow.schedule == schedule)


class ScheduleRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def reading(self) -> Iterator[ScheduleTables]:
        with self._database.reading() as session:
            yield ScheduleTables(session)

    @contextmanager
    def editing(self) -> Iterator[ScheduleTables]:
        """A transaction that excludes all other editors, in every worker and command."""
        with self._database.writing(exclusive=True) as session:
            yield ScheduleTables(session)

    def soonest(self) -> int | None:
        """The earliest time at which a worker must check any schedule."""
        found = self._database.first(_SOONEST)
        return found[0] if found else None

    def prune(self, before: int) -> None:
        """Forget old skipped ticks. Those that ran are kept, or a backfill would repeat them."""
        with self._database.writing() as session:
            old = col(TickRow.state) == "skipped", col(TickRow.at) < before
            session.exec(delete(TickRow).where(*old))
