"""Firing schedules. Every worker does this, and each tick gets exactly one run.

Whether a tick runs, waits or is skipped is decided in SQL, by one worker at a time. The run is then
started with an idempotency key, so another worker can safely start it again if the first one dies
before it has recorded the run.

A tick gets another run only from a backfill that asks for that. Such ticks, and those whose runs
are to be retried in bulk, wait in the same backlog as any backfill's and are started the same way.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby

from runner.common.errors import NotFoundError, UnreachableError
from runner.notices.notice import skip_notice
from runner.records import outbox
from runner.records.schedule_store import ScheduleTables
from runner.records.tables import ScheduleRow, TickRow
from runner.records.versions import find_version, workflow_in
from runner.runs.preflight import Preflight
from runner.runs.stores import Stores
from runner.scheduling import tick_policies
from runner.scheduling.spec import ScheduleSpec
from runner.scheduling.tick_retries import TickRetrier
from runner.scheduling.tick_runs import TickStarter

BATCH = 50
START_LEASE = 3000
"""Milliseconds that a worker has to start a tick before another worker may take it over."""
POLL_INTERVAL = 200
UNREADABLE_RETRY_DELAY = 60_000

logger = logging.getLogger("briefrun.worker")

Clock = Callable[[], tuple[int, int]]
"""Gives the current time, and the time since which some worker has been checking schedules."""


class Scheduler:
    def __init__(self, stores: Stores, preflight: Preflight, clock: Clock | None = None) -> None:
        self._stores, self._starter = stores, TickStarter(stores, preflight)
        self._retrier = TickRetrier(stores, self._starter)
        self._clock = clock or (lambda: stores.monitor.mark_scheduler_alive())

    def fire_due(self) -> float | None:
        """Fire due ticks, and return the seconds until more may be due. It is cheap if none is."""
        soonest = self._stores.schedules.soonest()
        # The clock is read after the database, because reading it records that the schedules are
        # being checked.
        now, since = self._clock()
        if soonest is None or soonest > now:
            return None if soonest is None else (soonest - now) / 1000
        self._stores.bind_database()
        with self._stores.schedules.editing() as tables:
            rows = tables.due(now, BATCH)
            starting = [
                tick for row in rows for tick in self._check_schedule(tables, row, now, since)
            ]
        self.start(starting)
        return 0 if len(rows) == BATCH else POLL_INTERVAL / 1000

    def advance_backfill(self, name: str) -> None:
        """Start as many ticks of a backfill as its concurrency allows, but no regular tick.

        A regular tick that waits goes first, if there is a worker to start it.
        """
        now = self._stores.monitor.now()
        has_worker = any(not one.temporary for one in self._stores.worker_registry.serving())
        with self._stores.schedules.editing() as tables:
            row = tables.get(name)
            if has_worker and tables.pending(name, "cron", 1):
                return
            starting = self._admit(tables, row, ScheduleSpec.from_json(row.spec), [], now)
        self.start(starting)

    def start(self, starting: Sequence[TickRow]) -> None:
        """Start a run for each tick. If that fails, the tick stays `starting` and is retried."""
        started = []
        if any(tick.is_repeat for tick in starting):
            # If Redis then lost the end of the run before, that run would go on beside this one.
            self._stores.checkpointer.save_all()
        for tick in starting:
            try:
                self._clock()
                if tick.retry:
                    tick.reason = self._retrier.retry(tick)
                else:
                    tick.run = self._starter.start(tick)
                started.append(tick)
            except UnreachableError:
                raise
            except Exception:
                logger.exception("schedule %s: a tick could not be started", tick.schedule)
        if started:
            with self._stores.schedules.editing() as tables:
                for tick in started:
                    stored = tables.tick(tick.schedule, tick.at)
                    if stored and _is_same_start(stored, tick):
                        stored.state, stored.run, stored.reason = "started", tick.run, tick.reason
                        stored.spec = stored.held_until = None

    def _check_schedule(
        self, tables: ScheduleTables, row: ScheduleRow, now: int, since: int
    ) -> list[TickRow]:
        """Handle one due schedule, and return the ticks to start.

        If this worker cannot read the schedule, for example because it lacks the time zone, the
        schedule is postponed so that it does not block the others.
        """
        try:
            spec = ScheduleSpec.from_json(row.spec)
            is_due = not row.paused and row.next_at is not None and row.next_at <= now
            new = (
                tick_policies.ticks_between(row.name, spec, row.next_at or 0, now) if is_due else []
            )
            following = next(spec.times.after(now), None) if is_due else row.next_at
        except Exception as error:
            logger.warning("schedule %s cannot be read: %s", row.name, error)
            row.due_at = now + UNREADABLE_RETRY_DELAY
            return []
        tick_policies.catch_up(spec, new, since)
        new, row.next_at = record_ticks(tables, new), following
        regular = tables.pending(row.name, "cron")
        starting = self._admit(tables, row, spec, regular, now)
        notify_of_skips(tables, row, spec, [*new, *regular], now)
        schedule_next_check(tables, row, now)
        return starting

    def _admit(
        self,
        tables: ScheduleTables,
        row: ScheduleRow,
        spec: ScheduleSpec,
        regular: list[TickRow],
        now: int,
    ) -> list[TickRow]:
        # Until a starting tick has its run, nobody can tell whether the next one overlaps it.
        if starting := tables.starting(row.name):
            admitted = [tick for tick in starting if (tick.held_until or 0) <= now]
        else:
            backlog = tables.backlog(row.name, tick_policies.MOST_QUEUED)
            running = self._stores.monitor.unfinished_runs(row.name) if regular or backlog else []
            their_ticks = tables.at_times(row.name, [run.tick or 0 for run in running])
            busy = tick_policies.busy_with(running, their_ticks)
            admitted = tick_policies.admit(spec, regular, backlog, busy)
        for tick in admitted:
            tick.state, tick.spec, tick.held_until = (
                "starting",
                tick.spec or row.spec,
                now + START_LEASE,
            )
        return admitted


def _is_same_start(stored: TickRow, started: TickRow) -> bool:
    """Another worker may have finished this start long ago, and the tick be queued once more."""
    is_same = (stored.earlier_runs, stored.retry) == (started.earlier_runs, started.retry)
    return is_same and stored.state == "starting"


def record_ticks(tables: ScheduleTables, new: list[TickRow]) -> list[TickRow]:
    """Store the ticks that a backfill has not already created, and return them."""
    known = tables.between(new[0].schedule, new[0].at, new[-1].at) if new else {}
    added = [tick for tick in new if tick.at not in known]
    tables.add(*added)
    return added


def schedule_next_check(tables: ScheduleTables, row: ScheduleRow, now: int) -> None:
    times = [
        None if row.paused else row.next_at,
        tables.count_pending(row.name) and now + POLL_INTERVAL,
    ]
    row.due_at = min(filter(None, times), default=None)


def notify_of_skips(
    tables: ScheduleTables, row: ScheduleRow, spec: ScheduleSpec, decided: list[TickRow], now: int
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
        notice = skip_notice(row.name, spec.workflow_name, times, reason or "", now)
        outbox.post(tables.session, notice.outbox_rows(notify, [row.name, times]))
