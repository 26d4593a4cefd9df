"""Retrying all the runs that match a filter. Those of a schedule wait in its backlog."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from runner.client.schedules import Schedules
from runner.common.errors import InputError, NotFoundError
from runner.common.guards import Guard
from runner.common.wording import counted
from runner.records.tables import TickRow
from runner.runs.consequences import Repeats, repeat_words
from runner.runs.handle import RunServices, deadline_in
from runner.runs.preflight import Preflight
from runner.runs.run_filter import RunFilter
from runner.scheduling.schedule_views import Tick
from runner.scheduling.scheduler import Scheduler, schedule_next_check
from runner.scheduling.spec import ScheduleSpec
from runner.scheduling.tick_retries import QueuedRetry, queue_retry
from runner.state.run_views import PendingApproval, RunRetry, RunSummary, milliseconds
from runner.state.snapshot import Header


@dataclass(frozen=True)
class Selection:
    """Which runs to retry. `Client.retry_many` explains the fields."""

    workflow: str | None
    status: str | None
    since: datetime | timedelta | str | None
    until: datetime | timedelta | str | None
    error: str | None
    schedule: str | None
    from_tick: str | date | None
    to_tick: str | date | None
    cause: str | None
    runs: Sequence[str] | None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if not given:
            raise InputError("say which runs to retry, such as those of a workflow or a schedule")
        for name, value in given.items():
            if isinstance(value, str) and not value.strip():
                raise InputError(f"the filter {name} is empty")
        if self.runs is not None and (isinstance(self.runs, str) or len(given) > 1):
            raise InputError("runs is a list of ids, and goes with no other filter")
        if self.schedule is None and given.keys() & {"from_tick", "to_tick"}:
            raise InputError("a range of ticks needs its schedule")


class BulkRetry:
    def __init__(self, services: RunServices, preflight: Preflight, schedules: Schedules) -> None:
        self._services, self._stores, self._schedules = services, services.stores, schedules
        self._scheduler = Scheduler(self._stores, preflight, lambda: (self._now(), 0))

    def retry(
        self,
        selection: Selection,
        from_step: str | None,
        version: int | None,
        dry_run: bool,
        guard: Guard,
    ) -> list[RunRetry]:
        history, control = self._services.history, self._services.control
        runs, repeats = self._select(selection), list[Repeats]()
        last_at = max((run.finished_at for run in runs if run.finished_at), default=None)
        guard.check("that group of runs", {"count": len(runs), "lastAt": last_at})
        decided: dict[str, dict[str, Any]] = {}
        by_schedule = defaultdict[str | None, list[Header]](list)
        for run in runs:
            try:
                header = history.header(run.id)
                by_schedule[run.schedule].append(header)
                control.check_retry(header, from_step, version)
                if guard.may_ask and not dry_run:
                    repeats += filter(None, [control.repeats(run.id, from_step, version)])
            except InputError as error:
                decided[run.id] = _refused(error)
        effects = repeat_words(sum(repeats, Repeats()), len(repeats))
        guard.ask(f"Retry {counted(len(runs), 'run')}?", effects)

        unscheduled = by_schedule.pop(None, [])
        for name, headers in by_schedule.items():
            retries = {
                one.id: QueuedRetry(ended_at=one.finished_at, from_step=from_step, version=version)
                for one in headers
                if one.finished_at and one.id not in decided
            }
            outcomes = self._queue(str(name), headers, retries, dry_run)
            decided |= {run: {"outcome": outcome} for run, outcome in outcomes.items()}
            unscheduled += headers
        for header in (one for one in unscheduled if one.id not in decided and not dry_run):
            try:
                control.retry(header.id, from_step, version, header.finished_at)
            except InputError as error:
                decided[header.id] = _refused(error)
        shown = {"workflow", "schedule", "scheduled_for", "error"}
        return [
            RunRetry(
                run=run.id,
                **run.model_dump(include=shown),
                **decided.get(run.id, {"outcome": "retried"}),
            )
            for run in runs
        ]

    def wait(
        self,
        retries: Sequence[RunRetry],
        timeout: float | None,
        on_question: Callable[[PendingApproval], object],
    ) -> list[RunRetry]:
        deadline, settled = deadline_in(timeout), {one.run: one for one in retries}
        queued = defaultdict[str, list[RunRetry]](list)
        for one in (one for one in retries if one.outcome == "queued"):
            queued[str(one.schedule)].append(one)
        for name, own in queued.items():
            ticks = [Tick(at=one.scheduled_for, kind="cron", outcome="queued") for one in own]
            left = None if timeout is None else max(deadline - time.monotonic(), 0)
            ended = self._schedules.follow(name, ticks, left, on_question=on_question)
            for one, tick in zip(own, ended, strict=True):
                outcome = "refused" if tick.reason else "retried"
                changes = {"outcome": outcome if tick.run == one.run else "replaced"}
                settled[one.run] = one.model_copy(update=changes | {"reason": tick.reason})
        retried = [one.run for one in settled.values() if one.outcome == "retried"]
        self._services.waiter.wait_all(retried, deadline)
        return [*settled.values()]

    def _select(self, wanted: Selection) -> list[RunSummary]:
        """Oldest first, by the time that each is for."""
        history = self._services.history
        found: Iterable[RunSummary]
        if wanted.runs is not None:
            found = map(history.summary, dict.fromkeys(map(history.resolve, wanted.runs)))
        else:
            found = self._matching(wanted)
        return sorted(found, key=lambda run: (milliseconds(run.scheduled_for), run.created_at))

    def _matching(self, wanted: Selection) -> Iterable[RunSummary]:
        status = wanted.status or "failed"
        listed = RunFilter.parse(wanted.workflow, status, wanted.since, until=wanted.until)
        if wanted.workflow is not None:
            self._stores.versions.history(wanted.workflow)  # A misspelt name should raise.
        ticks = self._range_of_ticks(wanted)
        return (
            run
            for run in self._services.history.each_run(
                listed.finding(error=wanted.error, cause=wanted.cause)
            )
            if wanted.schedule in (None, run.schedule)
            and (ticks is None or milliseconds(run.scheduled_for) in ticks)
        )

    def _range_of_ticks(self, wanted: Selection) -> range | None:
        if wanted.schedule is None:
            return None
        with self._stores.schedules.reading() as tables:
            times = ScheduleSpec.from_json(tables.get(wanted.schedule).spec).times
        first = -(2**62) if wanted.from_tick is None else times.read_time(wanted.from_tick)
        last = 2**62 if wanted.to_tick is None else times.read_time(wanted.to_tick, is_end=True)
        if first > last:
            raise InputError("the range of ticks ends before it begins")
        return range(first, last + 1)

    def _queue(
        self, name: str, runs: Sequence[Header], retries: dict[str, QueuedRetry], dry_run: bool
    ) -> dict[str, str]:
        """Queue one schedule's retries, all or none, and begin as many as it allows.

        Returns the outcomes. There is none for a run whose schedule has been removed.
        """
        records, now, outcomes = self._stores.schedules, self._now(), {}
        if not dry_run:
            self._stores.checkpointer.save_all()  # Their endings must outlast Redis too.
        with records.reading() if dry_run else records.editing() as tables:
            row = tables.find(name)
            ticks = tables.at_times(name, [run.tick or 0 for run in runs])
            for run, tick in _with_ticks(runs, ticks):
                if run.id in tick.replaced:
                    outcomes[run.id] = "replaced"
                elif row and run.id in retries and tick.run in (None, run.id):
                    outcomes[run.id] = "queued"
                    if not dry_run:
                        queue_retry(tick, run.id, retries[run.id])
            if row and not dry_run:
                schedule_next_check(tables, row, now)
        if row and not dry_run:
            with suppress(NotFoundError):  # It has just been removed, and its backlog with it.
                self._scheduler.advance_backfill(name)
        return outcomes

    def _now(self) -> int:
        return self._stores.monitor.now()


def _with_ticks(
    runs: Iterable[Header], ticks: dict[int, TickRow]
) -> Iterable[tuple[Header, TickRow]]:
    return ((run, ticks[run.tick]) for run in runs if run.tick in ticks)


def _refused(error: InputError) -> dict[str, Any]:
    return {"outcome": "refused", "reason": str(error)}
