"""The methods of `client.schedules`."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from itertools import islice
from typing import Any

from runner.authoring.releasing import schedule_name
from runner.authoring.sources import TypedInput
from runner.client.starter_changes import Change, definition_of, spec_after
from runner.common.errors import ConflictError, InputError, NotFoundError, WaitTimeoutError
from runner.common.guards import UNGUARDED, Guard
from runner.common.wording import counted
from runner.records.schedule_store import ScheduleTables
from runner.records.tables import ScheduleRow, TickRow
from runner.runs import version_pins
from runner.runs.auditing import audited_in_sql
from runner.runs.handle import Run, RunServices, deadline_in
from runner.runs.preflight import Preflight
from runner.runs.waiting import has_passed
from runner.scheduling import editing, schedule_consequences, tick_history
from runner.scheduling.cron import Cron
from runner.scheduling.schedule_views import CronTimes, Schedule, ScheduleDay, Tick
from runner.scheduling.scheduler import (
    POLL_INTERVAL,
    START_LEASE,
    Scheduler,
    record_ticks,
    schedule_next_check,
)
from runner.scheduling.spec import ScheduleSpec
from runner.scheduling.tick_policies import MOST_AT_ONCE
from runner.state.run_views import PendingApproval, describe_failure
from runner.state.snapshot import ENDED

RECENT = 7
MOST_BACKFILLED = 10_000
LONGEST_EXPLAINED = 1000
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
        replace: bool = True,
        guard: Guard = UNGUARDED,
    ) -> Schedule:
        """Create a schedule, or replace the one that has this name.

        `workflow` is `NAME` to follow the current version, or `NAME@V` to keep to one. `overlap` is
        `skip`, `queue` or `allow`, and `catch_up` is `latest`, `all` or `none`. Repeating the same
        call changes nothing, and a paused schedule stays paused. With `replace=False`, a different
        schedule of this name raises `ConflictError`.
        """
        given = {"workflow": workflow, "cron": cron, "tz": tz, "input": input, "overlap": overlap}
        given |= {"catch_up": catch_up, "deadline": deadline, "notify": notify}
        return self._save("replace" if replace else "create", name, workflow, given, guard)

    @audited_in_sql("schedule.edit")
    def edit(self, name: str, /, *, guard: Guard = UNGUARDED, **changes: Any) -> Schedule:
        """Change some of a schedule's settings, and keep the others.

        They are named as in `add`, and `None` puts one back to its default.
        """
        workflow = changes.get("workflow") or self._spec(name).workflow
        return self._save("edit", name, workflow, changes, guard)

    def get(self, name: str) -> Schedule:
        """Return a schedule, with its next times and its recent ticks."""
        with self._stores.schedules.reading() as tables:
            return self._schedule_views(tables, [tables.get(name)])[0]

    @audited_in_sql("schedule.remove")
    def remove(self, name: str, *, guard: Guard = UNGUARDED) -> None:
        """Remove a schedule. Its unfinished runs continue, and its past runs are kept."""
        with self._editing(name, guard) as tables:
            row = tables.get(name)
            effects = schedule_consequences.of_removing(tables, row)
            guard.ask(f"Remove the schedule {name}?", effects, tables.backlog_marks(name))
            tables.remove(row)

    @audited_in_sql("schedule.pause")
    def pause(self, name: str, *, guard: Guard = UNGUARDED) -> Schedule:
        """Stop a schedule from starting runs until it is resumed. Its queued ticks are skipped."""
        now = self._now()
        with self._editing(name, guard) as tables:
            row = tables.get(name)
            guard.ask(f"Pause the schedule {name}?", schedule_consequences.of_pausing(tables, row))
            editing.pause(tables, row, now)
        return self.get(name)

    @audited_in_sql("schedule.resume")
    def resume(self, name: str, *, guard: Guard = UNGUARDED) -> Schedule:
        """Let a paused schedule start runs again. The ticks that it missed are not run."""
        now = self._now()
        with self._editing(name, guard) as tables:
            editing.resume(tables, tables.get(name), now)
        return self.get(name)

    def next(self, name: str, count: int = 5, after: str | date | None = None) -> list[datetime]:
        """List the next times that a schedule's cron expression gives, even if it is paused."""
        _check_range("count", count, 10_000)
        times = self._spec(name).times
        start = self._now() if after is None else times.read_time(after)
        return [times.local(at) for at in islice(times.after(start), count)]

    def explain(self, cron: str, tz: str = "UTC", count: int = 5) -> CronTimes:
        """Put a cron expression into words and list its next times, without storing anything."""
        _check_range("count", count, 10_000)
        if len(cron) > LONGEST_EXPLAINED:
            raise InputError(f"an expression is explained up to {LONGEST_EXPLAINED:,} characters")
        times = Cron(cron, tz)
        coming = [times.local(at) for at in islice(times.after(self._now()), count)]
        return CronTimes(words=times.in_words(), next=coming)

    def ticks(self, name: str, limit: int = 20, before: str | date | None = None) -> list[Tick]:
        """List a schedule's latest ticks and what became of each, newest first."""
        _check_range("limit", limit, 1_000_000)
        with self._stores.schedules.reading() as tables:
            spec = ScheduleSpec.from_json((row := tables.get(name)).spec)
            end = None if before is None else spec.times.read_time(before)
            return self._tick_views(spec, tick_history.latest(tables, row, self._now(), limit, end))

    def days(self, name: str, count: int = 21) -> list[ScheduleDay]:
        """Sum up a schedule's ticks for each of the last days in its zone, oldest first."""
        _check_range("count", count, 366)
        with self._stores.schedules.reading() as tables:
            history = self._services.history
            return tick_history.by_day(tables, history, tables.get(name), self._now(), count)

    @audited_in_sql("schedule.trigger")
    def trigger(self, name: str, *, guard: Guard = UNGUARDED) -> Run:
        """Start a run now, with the schedule's input and notices.

        It starts even if the schedule is paused, or another of its runs is still going. With a
        guard that expects `triggeredAt`, repeating the call starts no second run.
        """
        self._stores.bind_database()
        with self._editing(name, guard) as tables:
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

    def _save(
        self, change: Change, name: str, workflow: str, given: dict[str, Any], guard: Guard
    ) -> Schedule:
        stores = self._stores
        found = self._preflight.fitting(stores.versions.find(workflow))
        version_pins.pin_versions(found, stores)
        if isinstance(given.get("input"), TypedInput):
            given["input"] = given["input"].read(found, stores.settings)
        now = self._now()
        stores.bind_database()
        with self._editing(name, guard) as tables:
            row = tables.get(name) if change == "edit" else tables.find(name)
            spec = spec_after(change, ScheduleSpec, row, given, stores.settings, guard)
            if row:
                editing.check(stores, tables, name, spec, now)  # A fault comes before a question.
                effects = schedule_consequences.of_changing(
                    tables, self._services.history, row, spec
                )
                guard.ask(f"Change the schedule {name}?", effects, tables.backlog_marks(name))
            editing.save(stores, tables, name, spec, now)
        schedule = self.get(name)
        warnings = [*schedule.warnings, *editing.setting_warnings(spec, found, stores.settings)]
        return schedule.model_copy(update={"warnings": warnings})

    @contextmanager
    def _editing(self, name: str, guard: Guard) -> Iterator[ScheduleTables]:
        """A transaction in which the schedule, if there is one, is as the guard expects."""
        if guard.expect:
            self._stores.recovery.check()  # Within the transaction, Redis could not be restored.
        with self._stores.schedules.editing() as tables:
            if guard.expect and (row := tables.find(name)):
                guard.check(f"the schedule {name}", self._schedule_views(tables, [row])[0])
            yield tables

    def _declared_by(self, row: ScheduleRow, spec: ScheduleSpec) -> str | None:
        if row.applied:
            return "apply"
        if row.name == schedule_name(spec.workflow):
            with suppress(NotFoundError):
                version = self._stores.versions.find(spec.workflow)
                if self._stores.versions.workflow(version.name, version.version).schedule:
                    return "workflow"
        return None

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
        failed = [row.run for row in rows if row.run and statuses.get(row.run) == "failed"]
        errors = {
            run: describe_failure(summary.header.failed_step, summary.header.error)
            for run, summary in (self._services.history.summaries(failed) if failed else {}).items()
        }
        return [
            Tick(
                at=spec.times.local(row.at),
                outcome=tick_history.outcome_of(row, statuses),
                error=errors.get(row.run or ""),
                earlier_runs=row.replaced,
                since=None if row.since is None else spec.times.local(row.since),
                **row.model_dump(include={"kind", "run", "reason"}),
            )
            for row in rows
        ]

    def _schedule_views(
        self, tables: ScheduleTables, rows: Sequence[ScheduleRow]
    ) -> list[Schedule]:
        now, views = self._now(), []
        ticks = {
            row.name: (
                tick_history.latest(tables, row, now, RECENT),
                tables.latest(row.name, 1, "started"),
            )
            for row in rows
        }
        runs = {tick.run for recent, last in ticks.values() for tick in recent + last if tick.run}
        statuses = self._services.history.statuses(list(runs))
        has_worker = any(not worker.temporary for worker in self._stores.worker_registry.serving())
        for row in rows:
            spec = ScheduleSpec.from_json(row.spec)
            recent, last = (self._tick_views(spec, some, statuses) for some in ticks[row.name])
            coming = () if row.paused else islice(spec.times.after(now), 3)
            triggered = tables.last_triggered(row.name)
            views.append(
                Schedule(
                    name=row.name,
                    words=spec.times.in_words(),
                    definition=definition_of(row),
                    paused=row.paused,
                    declared_by=self._declared_by(row, spec),
                    triggered_at=None if triggered is None else spec.times.local(triggered),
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
