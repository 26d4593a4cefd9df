"""Firing schedules. Every worker does it, and each tick gets exactly one run.

A tick's fate is decided in SQL, by one worker at a time. Its run is then started under a key, which
any worker may do again if the first one dies before it has recorded the run.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby

from runner.common.errors import NotFoundError, UnreachableError
from runner.notices.notice import about_skips
from runner.records import outbox
from runner.records.schedule_store import ScheduleTables
from runner.records.tables import ScheduleRow, TickRow
from runner.records.versions import find_version, workflow_in
from runner.runs.preflight import Preflight
from runner.runs.stores import Stores
from runner.scheduling import ticks
from runner.scheduling.spec import Spec
from runner.scheduling.tick_runs import Starter

BATCH = 50
HOLD = 3000
"""Milliseconds that a starting tick is left to the worker that decided on it."""
LOOK_AGAIN = 200
AFTER_A_FAULT = 60_000

logger = logging.getLogger("briefrun.worker")

Clock = Callable[[], tuple[int, int]]
"""The time, and since when the schedules have been watched."""


class Scheduler:
    def __init__(self, stores: Stores, preflight: Preflight, clock: Clock | None = None) -> None:
        self._stores, self._starter = stores, Starter(stores, preflight)
        self._clock = clock or (lambda: stores.monitor.keep())

    def fire_due(self) -> float | None:
        """Returns the seconds until more may be due. With nothing due, it reads only an index."""
        soonest = self._stores.schedules.soonest()
        now, since = self._clock()  # Only now: a worker that has no database is not watching.
        if soonest is None or soonest > now:
            return None if soonest is None else (soonest - now) / 1000
        self._stores.pair()
        with self._stores.schedules.editing() as tables:
            rows = tables.due(now, BATCH)
            starting = [tick for row in rows for tick in self._visit_apart(tables, row, now, since)]
        self.start(starting)
        return 0 if len(rows) == BATCH else LOOK_AGAIN / 1000

    def advance_backfill(self, name: str) -> None:
        """Start what a backfill has room for, and fire no tick of the schedule's own."""
        now = self._stores.monitor.now()
        with self._stores.schedules.editing() as tables:
            row = tables.get(name)
            starting = self._admit(tables, row, Spec.from_json(row.spec), [], now)
        self.start(starting)

    def start(self, starting: Sequence[TickRow]) -> None:
        """Give each its run. One that meets a fault stays `starting`, and is tried again."""
        for tick in starting:
            try:
                self._clock()
                tick.run = self._starter.start(tick)
            except UnreachableError:
                raise
            except Exception:
                logger.exception("schedule %s: a tick could not be started", tick.schedule)
        if started := [tick for tick in starting if tick.run]:
            with self._stores.schedules.editing() as tables:
                for tick in started:
                    if stored := tables.tick(tick.schedule, tick.at):
                        stored.state, stored.run = "started", tick.run
                        stored.spec = stored.held_until = None

    def _visit_apart(
        self, tables: ScheduleTables, row: ScheduleRow, now: int, since: int
    ) -> list[TickRow]:
        """A schedule that this worker cannot read, for lack of its zone say, holds up no other."""
        try:
            spec = Spec.from_json(row.spec)
            is_due = not row.paused and row.next_at is not None and row.next_at <= now
            new = ticks.ticks_between(row.name, spec, row.next_at or 0, now) if is_due else []
            following = next(spec.times.after(now), None) if is_due else row.next_at
        except Exception as error:
            logger.warning("schedule %s cannot be read: %s", row.name, error)
            row.due_at = now + AFTER_A_FAULT
            return []
        ticks.catch_up(spec, new, since)
        new, row.next_at = record(tables, new), following
        regular = tables.pending(row.name, "cron")
        starting = self._admit(tables, row, spec, regular, now)
        tell_of_skips(tables, row, spec, [*new, *regular], now)
        plan_visit(tables, row, now)
        return starting

    def _admit(
        self, tables: ScheduleTables, row: ScheduleRow, spec: Spec, regular: list[TickRow], now: int
    ) -> list[TickRow]:
        # Until a starting tick has its run, nobody can tell whether the next one overlaps it.
        if starting := tables.starting(row.name):
            admitted = [tick for tick in starting if (tick.held_until or 0) <= now]
        else:
            backfill = tables.pending(row.name, "backfill", ticks.MOST_QUEUED)
            going = self._stores.monitor.going(row.name) if regular or backfill else []
            admitted = ticks.admit(spec, regular, backfill, going)
        for tick in admitted:
            tick.state, tick.spec, tick.held_until = "starting", tick.spec or row.spec, now + HOLD
        return admitted


def record(tables: ScheduleTables, new: list[TickRow]) -> list[TickRow]:
    """Add those ticks that a backfill has not taken already, and return them."""
    known = tables.between(new[0].schedule, new[0].at, new[-1].at) if new else {}
    added = [tick for tick in new if tick.at not in known]
    tables.add(*added)
    return added


def plan_visit(tables: ScheduleTables, row: ScheduleRow, now: int) -> None:
    times = [
        None if row.paused else row.next_at,
        tables.count_pending(row.name) and now + LOOK_AGAIN,
    ]
    row.due_at = min(filter(None, times), default=None)


def tell_of_skips(
    tables: ScheduleTables, row: ScheduleRow, spec: Spec, decided: list[TickRow], now: int
) -> None:
    skipped = {tick.at: tick for tick in decided if tick.state == "skipped"}
    if not skipped:
        return
    notify = list(spec.notify)
    with suppress(NotFoundError):
        notify += workflow_in(tables.session, find_version(tables.session, spec.workflow)).notify
    for reason, group in groupby((skipped[at] for at in sorted(skipped)), lambda tick: tick.reason):
        alike = list(group)
        times = [
            spec.times.local(at).isoformat()
            for at in sorted({alike[0].since or alike[0].at, alike[-1].at})
        ]
        notice = about_skips(row.name, spec.workflow_name, times, reason or "", now)
        outbox.post(tables.session, notice.addressed(notify, [row.name, times]))
