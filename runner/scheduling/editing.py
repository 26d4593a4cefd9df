"""Changing a schedule, within a transaction. All that would fail every night is refused here."""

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
from runner.runs.control import check_approved
from runner.runs.last_success import last_success
from runner.runs.stores import Stores
from runner.scheduling import ticks
from runner.scheduling.scheduler import plan_visit, record, tell_of_skips
from runner.scheduling.spec import Spec
from runner.scheduling.tick_input import MissingSecretError, tick_input
from runner.state.snapshot import schedule_scope
from runner.workflow import Notify, Workflow
from runner.workflow.graph import reads_last_success
from runner.workflow.one_off_tasks import check_name

Outcome = Literal["added", "changed", "unchanged"]


def save(
    stores: Stores, tables: ScheduleTables, name: str, spec: Spec, now: int
) -> tuple[ScheduleRow, Outcome]:
    """One that keeps its times also keeps its place among them."""
    first = check(stores, tables, check_name(name, "schedule"), spec, now)
    stores.monitor.announce()
    if (row := tables.find(name)) is None:
        tables.add(row := ScheduleRow(name=name, spec=spec.to_json(), next_at=first, due_at=first))
        return row, "added"
    if row.spec == spec.to_json():
        return row, "unchanged"
    old = json.loads(row.spec)
    if (old["cron"], old.get("tz", "UTC")) != (spec.cron, spec.tz):
        _close_gap(tables, row, now)
        row.next_at = first
    row.spec = spec.to_json()
    plan_visit(tables, row, now)
    return row, "changed"


def pause(tables: ScheduleTables, row: ScheduleRow, now: int) -> None:
    """Its runs and its backfills go on."""
    if not row.paused:
        _close_gap(tables, row, now)
        ticks.skip(tables.pending(row.name, "cron"), "paused")
        row.paused = True
        plan_visit(tables, row, now)


def resume(tables: ScheduleTables, row: ScheduleRow, now: int) -> None:
    if row.paused:
        _close_gap(tables, row, now)
        row.paused = False
        plan_visit(tables, row, now)


def _close_gap(tables: ScheduleTables, row: ScheduleRow, now: int) -> None:
    """Record the ticks up to now that no worker has seen, as one would."""
    if row.next_at is not None and row.next_at <= now:
        spec = Spec.from_json(row.spec)
        passed = ticks.ticks_between(row.name, spec, row.next_at, now)
        if row.paused:
            ticks.skip(passed, "paused")
            record(tables, passed)
        else:
            ticks.catch_up(spec, passed, now)
            tell_of_skips(tables, row, spec, record(tables, passed), now)
        row.next_at = next(spec.times.after(now), None)


def check(stores: Stores, tables: ScheduleTables, name: str, spec: Spec, now: int) -> int:
    """That its next tick could start. Returns that tick."""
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


def setting_warnings(spec: Spec, workflow: Workflow, settings: Settings) -> Iterator[str]:
    notify: list[Notify] = [*spec.notify, *workflow.notify]
    if any(one.email for one in notify) and not settings.smtp_url:
        yield "BRIEFRUN_SMTP_URL is not set here; the workers need it to send email"
    if (
        any(one.webhook and one.on != ("success",) for one in notify)
        and not settings.webhook_secret
    ):
        yield "BRIEFRUN_WEBHOOK_SECRET is not set here; without it, workers do not sign webhooks"
    if any(step.needs_model for step in workflow.steps) and not ModelSettings.load().configured:
        yield f"{workflow.name} needs a model, and none is set here; the workers need one"
    if (spec.deadline or workflow.deadline) and not any("deadline" in one.on for one in notify):
        yield "it has a deadline, and nobody is notified of that"
