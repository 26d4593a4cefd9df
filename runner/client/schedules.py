"""The methods of `client.schedules`."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from typing import Any

from runner.authoring.sources import TypedInput
from runner.common.errors import ConflictError, InputError, WaitTimeoutError
from runner.common.wording import counted
from runner.records.schedule_store import ScheduleTables
from runner.records.tables import ScheduleRow, TickRow
from runner.runs import version_pins
from runner.runs.auditing import audited_in_sql
from runner.runs.handle import Run, RunServices, deadline_in
from runner.runs.preflight import Preflight
from runner.runs.waiting import has_passed
from runner.scheduling import editing
from runner.scheduling.schedule_views import Schedule, Tick
from runner.scheduling.scheduler import (
    POLL_INTERVAL,
    START_LEASE,
    Scheduler,
    record_ticks,
    schedule_next_check,
)
from runner.scheduling.spec import ScheduleSpec
from runner.scheduling.tick_policies import MOST_AT_ONCE
from runner.state.run_views import PendingApproval
from runner.state.snapshot import ENDED

RECENT = 7
MOST_BACKFILLED = 10_000
NO_WORKER = "no worker is alive, so no schedule fires; start one with `briefrun worker`"


class Schedules:
    """The methods for schedules, which you reach as `client.schedules`.

    Wherever one takes a time, give a `datetime`, a `date` or ISO text. A time with no offset is
    read in the schedule's time zone.
    """

    def __init__(self, services: RunServices, preflight: Preflight) -> None:
        self._services, self._stores, self._preflight = services, services.stores, preflight
        self._scheduler = Scheduler(self._stores, preflight, lambda: (self._now(), 0))

    @audited_in_sql("schedule.add", "workflow", "cron", "tz", "overlap", "catch_up")
    def add(
        self,
        name: str,
        workflow: str,
        cron: str,
        *,
        tz: str = "UTC",
        input: Any = None,
        overlap: str = "skip",
        catch_up: str = "latest",
        deadline: float | str | None = None,
        notify: Sequence[Mapping[str, Any]] = (),
    ) -> Schedule:
        """Create a schedule, or replace the one that has this name.

        `workflow` is `NAME` to follow the current version, or `NAME@V` to keep to one. `overlap` is
        `skip`, `queue` or `allow`, and `catch_up` is `latest`, `all` or `none`. Repeating the same
        call changes nothing, and a paused schedule stays paused.
        """
        found = self._preflight.fitting(self._stores.versions.find(workflow))
        version_pins.pin_versions(found, self._stores)
        if isinstance(input, TypedInput):
            input = input.read(found, self._stores.settings)
        written = {"workflow": workflow, "cron": cron, "tz": tz, "input": input, "overlap": overlap}
        written |= {"catchUp": catch_up, "deadline": deadline, "notify": notify}
        spec, now = ScheduleSpec.read(written, self._stores.settings), self._now()
        self._stores.bind_database()
        with self._stores.schedules.editing() as tables:
            editing.save(self._stores, tables, name, spec, now)
        schedule = self.get(name)
        warnings = [
            *schedule.warnings,
            *editing.setting_warnings(spec, found, self._stores.settings),
        ]
        return schedule.model_copy(update={"warnings": warnings})

    def get(self, name: str) -> Schedule:
        """Return a schedule, with its next times and its recent ticks."""
        with self._stores.schedules.reading() as tables:
            return self._schedule_views(tables, [tables.get(name)])[0]

    @audited_in_sql("schedule.remove")
    def remove(self, name: str) -> None:
        """Remove a schedule. Its unfinished runs continue, and its past runs are kept."""
        with self._stores.schedules.editing() as tables:
            tables.remove(tables.get(name))

    @audited_in_sql("schedule.pause")
    def pause(self, name: str) -> Schedule:
        """Stop a schedule from starting runs until it is resumed."""
        now = self._now()
        with self._stores.schedules.editing() as tables:
            editing.pause(tables, tables.get(name), now)
        return self.get(name)

    @audited_in_sql("schedule.resume")
    def resume(self, name: str) -> Schedule:
        """Let a paused schedule start runs again. The ticks that it missed are not run."""
        now = self._now()
        with self._stores.schedules.editing() as tables:
            editing.resume(tables, tables.get(name), now)
        return self.get(name)

    def next(self, name: str, count: int = 5, after: str | date | None = None) -> list[datetime]:
        """List the next times that a schedule's cron expression gives, even if it is paused."""
        _check_range("count", count, 10_000)
        times = self._spec(name).times
        start = self._now() if after is None else times.read_time(after)
        return [times.local(at) for at in islice(times.after(start), count)]

    def ticks(self, name: str, limit: int = 20, before: str | date | None = None) -> list[Tick]:
        """List a schedule's latest ticks and what became of each, newest first."""
        _check_range("limit", limit, 1_000_000)
        with self._stores.schedules.reading() as tables:
            spec = ScheduleSpec.from_json(tables.get(name).spec)
            end = None if before is None else spec.times.read_time(before)
            return self._tick_views(spec, tables.latest(name, limit, before=end))

    @audited_in_sql("schedule.trigger")
    def trigger(self, name: str) -> Run:
        """Start a run now, with the schedule's input and notices.

        It starts even if the schedule is paused, or another of its runs is still going.
        """
        self._stores.bind_database()
        with self._stores.schedules.editing() as tables:
            row, now = tables.get(name), self._now()
            # Avoid whole seconds, since those could collide with a tick of the cron expression.
            at = next(
                one for one in range(now, now + 10_000) if one % 1000 and not tables.tick(name, one)
            )
            tick = TickRow(
                schedule=name,
                at=at,
                kind="trigger",
                state="starting",
                spec=row.spec,
                held_until=now + START_LEASE,
            )
            tables.add(tick)
            schedule_next_check(tables, row, now)
        self._scheduler.start([tick])
        return Run(str(tick.run), self._services)

    @audited_in_sql("schedule.backfill", "start", "end", "again")
    def backfill(
        self,
        name: str,
        start: str | date,
        end: str | date,
        *,
        again: bool = False,
        concurrency: int = 1,
        dry_run: bool = False,
    ) -> list[Tick]:
        """Queue a run for each past tick from `start` to `end` that does not have one.

        It returns all the ticks of that period, oldest first, without waiting for them. At most
        `concurrency` of them run at a time. With `dry_run`, nothing is queued.

        With `again`, each tick whose run has ended gets a new run too, and keeps the old one in
        `earlier_runs`. These go one at a time, unless the schedule's `overlap` is `allow`.
        """
        _check_range("concurrency", concurrency, MOST_AT_ONCE)
        records, now = self._stores.schedules, self._now()
        self._stores.recovery.check()  # Within the transaction, Redis could not be restored.
        with records.reading() if dry_run else records.editing() as tables:
            row = tables.get(name)
            spec = ScheduleSpec.from_json(row.spec)
            first, last = spec.times.read_time(start), spec.times.read_time(end, is_end=True)
            span, known = _span(spec, first, last, now), tables.between(name, first, last)
            if again:
                _check_may_overlap(name, spec, concurrency)
            else:
                _check_same_times(spec, span, known)
            going = self._unfinished(known.values()) if again else set()
            ticks = [known.get(at) or TickRow(schedule=name, at=at, state="skipped") for at in span]
            for index, tick in enumerate(ticks):
                is_waiting = (tick.state, tick.kind) == ("queued", "backfill")
                has_ended = tick.state in ("started", "to_retry") and tick.run not in going
                if tick.state == "skipped" or is_waiting or (again and has_ended):
                    earlier = " ".join(filter(None, [tick.earlier_runs, tick.run]))
                    queued = TickRow(
                        schedule=name,
                        at=tick.at,
                        kind="backfill",
                        state="queued",
                        concurrency=concurrency,
                        earlier_runs=earlier or None,
                    )
                    if tick.since and not dry_run:
                        _keep_the_gap(tables, spec, tick)
                    ticks[index] = queued if dry_run else tables.session.merge(queued)
            if not dry_run:
                schedule_next_check(tables, row, now)
        return self._tick_views(spec, ticks)

    def follow(
        self,
        name: str,
        ticks: Sequence[Tick],
        timeout: float | None = None,
        *,
        on_question: Callable[[PendingApproval], object] = lambda _: None,
    ) -> Iterator[Tick]:
        """Wait for the ticks that `backfill` returned, and yield each in order once it has ended.

        `on_question` is called when a step begins to wait for approval. After `timeout` seconds,
        this raises `WaitTimeoutError`.
        """
        spec, deadline = self._spec(name), deadline_in(timeout)
        history = self._services.history
        announced = {(one.run, one.step) for one in history.approvals()}
        for at in (spec.times.read_time(tick.at) for tick in ticks):
            while (tick := self._tick(name, spec, at)).outcome not in (*ENDED, "skipped", "pruned"):
                if has_passed(deadline):
                    raise WaitTimeoutError(f"the tick of {tick.at.isoformat()} has not ended yet")
                self._scheduler.advance_backfill(name)
                self._wait_a_moment(name)
                for asked in (
                    one for one in history.approvals() if (one.run, one.step) not in announced
                ):
                    announced.add((asked.run, asked.step))
                    on_question(asked)
            yield tick

    def _unfinished(self, ticks: Iterable[TickRow]) -> set[str]:
        statuses = self._services.history.statuses([tick.run for tick in ticks if tick.run])
        return {run for run, status in statuses.items() if status not in ENDED}

    def _wait_a_moment(self, name: str) -> None:
        """Wait on one of the schedule's runs if possible, as that starts a temporary worker."""
        going = self._stores.monitor.unfinished_runs(name)
        if not going:
            time.sleep(POLL_INTERVAL / 1000)
        for run in going[:1]:
            with suppress(WaitTimeoutError):
                Run(run.id, self._services).wait(POLL_INTERVAL / 1000)

    def _now(self) -> int:
        return self._stores.monitor.now()

    def _spec(self, name: str) -> ScheduleSpec:
        with self._stores.schedules.reading() as tables:
            return ScheduleSpec.from_json(tables.get(name).spec)

    def _tick(self, name: str, spec: ScheduleSpec, at: int) -> Tick:
        with self._stores.schedules.reading() as tables:
            tables.get(name)
            row = tables.tick(name, at) or TickRow(schedule=name, at=at, state="skipped")
        return self._tick_views(spec, [row])[0]

    def _tick_views(
        self, spec: ScheduleSpec, rows: Sequence[TickRow], statuses: Mapping[str, str] | None = None
    ) -> list[Tick]:
        if statuses is None:
            statuses = self._services.history.statuses([row.run for row in rows if row.run])
        return [
            Tick(
                at=spec.times.local(row.at),
                outcome=_outcome(row, statuses),
                earlier_runs=row.replaced,
                since=None if row.since is None else spec.times.local(row.since),
                **row.model_dump(include={"kind", "run", "reason"}),
            )
            for row in rows
        ]

    def _schedule_views(
        self, tables: ScheduleTables, rows: Sequence[ScheduleRow]
    ) -> list[Schedule]:
        ticks = {
            row.name: (tables.latest(row.name, RECENT), tables.latest(row.name, 1, "started"))
            for row in rows
        }
        runs = {tick.run for recent, last in ticks.values() for tick in recent + last if tick.run}
        statuses, now, views = self._services.history.statuses(list(runs)), self._now(), []
        has_worker = any(not worker.temporary for worker in self._stores.worker_registry.serving())
        for row in rows:
            spec = ScheduleSpec.from_json(row.spec)
            recent, last = (self._tick_views(spec, some, statuses) for some in ticks[row.name])
            coming = () if row.paused else islice(spec.times.after(now), 3)
            views.append(
                Schedule(
                    name=row.name,
                    words=spec.times.in_words(),
                    paused=row.paused,
                    next=[spec.times.local(at) for at in coming],
                    last=last[0] if last else None,
                    recent=recent,
                    warnings=[] if has_worker else [NO_WORKER],
                    notify=[one.model_dump(exclude_none=True) for one in spec.notify],
                    **spec.model_dump(exclude={"notify"}),
                )
            )
        return views

    # Defined last, because below this point the name would hide the built-in `list`.
    def list(self, limit: int | None = None, after: str = "") -> list[Schedule]:
        """List the schedules in order of their names, beginning after the name `after`."""
        if not after.isprintable():
            raise InputError(f"{after!r} is not the name of a schedule")
        with self._stores.schedules.reading() as tables:
            return self._schedule_views(tables, tables.all(limit, after))


def _check_range(name: str, number: int, most: int) -> None:
    if not 1 <= number <= most:
        raise InputError(f"the {name} must be from 1 to {most:,}, not {number}")


def _outcome(tick: TickRow, statuses: Mapping[str, str]) -> str:
    if tick.state == "started":
        return statuses.get(tick.run or "", "pruned")
    return "skipped" if tick.state == "skipped" else "queued"


def _check_may_overlap(name: str, spec: ScheduleSpec, concurrency: int) -> None:
    if concurrency > 1 and spec.overlap != "allow":
        raise InputError(
            f"the overlap of {name} is {spec.overlap}, so its ticks run again one at a time. "
            "Leave the concurrency out, or set the overlap to allow"
        )


def _span(spec: ScheduleSpec, first: int, last: int, now: int) -> list[int]:
    if first > min(last, now):
        raise InputError(
            f"a backfill cannot begin {'after its end' if first > last else 'in the future'}"
        )
    span = list(islice(spec.times.between(first, min(last, now)), MOST_BACKFILLED + 1))
    if len(span) > MOST_BACKFILLED:
        raise InputError(f"that span has over {MOST_BACKFILLED:,} ticks; backfill it in parts")
    return span


def _check_same_times(spec: ScheduleSpec, span: list[int], known: dict[int, TickRow]) -> None:
    """A day that ran under an earlier `cron` or `tz` would look as if it had been missed."""
    others = (known[at] for at in sorted(known.keys() - span))
    ran = [tick.at for tick in others if tick.run and tick.kind != "trigger"]
    if ran and any(at not in known or not known[at].run for at in span):
        first, last = (spec.times.local(at).isoformat() for at in (ran[0], ran[-1]))
        raise ConflictError(
            f"that period has {counted(len(ran), 'run')} at times that the schedule no longer has, "
            f"from {first} to {last}, and a backfill would repeat that work. "
            "Backfill only the days that have no run"
        )


def _keep_the_gap(tables: ScheduleTables, spec: ScheduleSpec, tick: TickRow) -> None:
    """Keep the record of a gap when the tick that represents it is backfilled.

    One skipped tick can represent all the missed ticks before it. If that one is about to run, the
    tick before it takes over that role.
    """
    for at in spec.times.latest(tick.since or tick.at, tick.at - 1, 1):
        since = tick.since if tick.since != at else None
        record_ticks(tables, [TickRow.model_validate(tick, update={"at": at, "since": since})])
