"""Changing a schedule within a transaction. One whose ticks could never start is refused."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from runner.common.errors import InputError
from runner.common.settings import Settings
from runner.common.wording import quoted
from runner.llm import ModelSettings
from runner.records.schedule_store import ScheduleTables
from runner.records.tables import ScheduleRow
from runner.records.versions import find_version, workflow_in
from runner.runs.last_success import last_success
from runner.runs.starting import check_approved
from runner.runs.stores import Stores
from runner.scheduling import tick_policies
from runner.scheduling.scheduler import notify_of_skips, record_ticks, schedule_next_check
from runner.scheduling.spec import ScheduleSpec
from runner.scheduling.tick_input import MissingSecretError, tick_input
from runner.state.snapshot import schedule_scope
from runner.workflow import Notify, Workflow
from runner.workflow.graph import reads_last_success
from runner.workflow.one_off_tasks import check_name

Outcome = Literal["added", "changed", "unchanged"]


def save(
    stores: Stores, tables: ScheduleTables, name: str, spec: ScheduleSpec, now: int
) -> tuple[ScheduleRow, Outcome]:
    """Add or change a schedule. If its cron and zone stay the same, so does its next tick."""
    first = check(stores, tables, check_name(name, "schedule"), spec, now)
    stores.monitor.mark_sql_needed()
    if (row := tables.find(name)) is None:
        tables.add(row := ScheduleRow(name=name, spec=spec.to_json(), next_at=first, due_at=first))
        return row, "added"
    if row.spec == spec.to_json():
        return row, "unchanged"
    old = json.loads(row.spec)
    if (old["cron"], old.get("tz", "UTC")) != (spec.cron, spec.tz):
        _record_missed_ticks(tables, row, now)
        row.next_at = first
    tables.redefine(row, spec.to_json())
    schedule_next_check(tables, row, now)
    return row, "changed"


def pause(tables: ScheduleTables, row: ScheduleRow, now: int) -> None:
    """Stop new ticks. Runs that have started, and backfills, continue."""
    if not row.paused:
        _record_missed_ticks(tables, row, now)
        tick_policies.skip(tables.pending(row.name, "cron"), "paused")
        row.paused = True
        schedule_next_check(tables, row, now)


def resume(tables: ScheduleTables, row: ScheduleRow, now: int) -> None:
    if row.paused:
        _record_missed_ticks(tables, row, now)
        row.paused = False
        schedule_next_check(tables, row, now)


def _record_missed_ticks(tables: ScheduleTables, row: ScheduleRow, now: int) -> None:
    """Record the ticks that came due while no worker was looking, as the scheduler would."""
    if row.next_at is not None and row.next_at <= now:
        spec = ScheduleSpec.from_json(row.spec)
        passed = tick_policies.ticks_between(row.name, spec, row.next_at, now)
        if row.paused:
            tick_policies.skip(passed, "paused")
            record_ticks(tables, passed)
        else:
            tick_policies.catch_up(spec, passed, now)
            notify_of_skips(tables, row, spec, record_ticks(tables, passed), now)
        row.next_at = next(spec.times.after(now), None)


def check(stores: Stores, tables: ScheduleTables, name: str, spec: ScheduleSpec, now: int) -> int:
    """Check that the schedule's next tick could start, and return the time of that tick."""
    if (first := next(spec.times.after(now), None)) is None:
        raise InputError(f"the cron expression {quoted(spec.cron)} names a date that never comes")
    version = find_version(tables.session, spec.workflow)
    check_approved(version)
    is_read = reads_last_success(spec.input)
    last = last_success(stores, schedule_scope(version.name, name)) if is_read else "null"
    workflow = workflow_in(tables.session, version)
    with suppress(MissingSecretError):  # The workers may well have it.
        tick_input(spec.input, workflow, spec.times.local(first), last, stores.settings)
    return first


def setting_warnings(spec: ScheduleSpec, workflow: Workflow, settings: Settings) -> Iterator[str]:
    notify: list[Notify] = [*spec.notify, *workflow.notify]
    if any(one.email for one in notify) and not settings.smtp_url:
        yield "BRIEFRUN_SMTP_URL is not set here; the workers need it to send email"
    if (
        any(one.webhook and one.on != ("success",) for one in notify)
        and not settings.webhook_secret
    ):
        yield "BRIEFRUN_WEBHOOK_SECRET is not set here; without it, workers do not sign webhooks"
    if (
        any(step.needs_model for step in workflow.all_steps())
        and not ModelSettings.load().configured
    ):
        yield f"{workflow.name} needs a model, and none is set here; the workers need one"
    if (spec.deadline or workflow.deadline) and not any("deadline" in one.on for one in notify):
        yield "it has a deadline, and nobody is notified of that"
