"""What a change to a schedule would do to the work that it has queued."""

from collections.abc import Iterator

from runner.records.schedule_store import ScheduleTables
from runner.records.tables import ScheduleRow
from runner.runs.history import History
from runner.scheduling.spec import ScheduleSpec
from runner.state.plan import START


def of_pausing(tables: ScheduleTables, row: ScheduleRow) -> Iterator[str]:
    if count := tables.count_queued(row.name)["cron"]:
        yield f"{_queued(count, 'tick', 'ticks')} will be skipped."


def of_removing(tables: ScheduleTables, row: ScheduleRow) -> Iterator[str]:
    queued = tables.count_queued(row.name)
    if queued["cron"]:
        yield f"{_queued(queued['cron'], 'tick', 'ticks')} will not run."
    if queued["backfill"]:
        yield f"{_queued(queued['backfill'], 'tick', 'ticks')} of a backfill will not run."
    if queued["retry"]:
        yield f"{_queued(queued['retry'], 'retry', 'retries')} will be called off."


def of_changing(
    tables: ScheduleTables, history: History, row: ScheduleRow, new: ScheduleSpec
) -> Iterator[str]:
    old, queued = ScheduleSpec.from_json(row.spec), tables.count_queued(row.name)
    if count := queued["cron"] + queued["backfill"]:
        ticks = _queued(count, "tick", "ticks")
        if old.workflow != new.workflow:
            yield f"{ticks} will run {new.workflow}, and not {old.workflow}."
        if old.input != new.input:
            yield f"{ticks} will get the new input."
        if old.tz != new.tz:
            yield f"{ticks} will take run.date from {new.tz}, and not from {old.tz}."
    if queued["retry"] and old.workflow_name != new.workflow_name:
        # A run that could not start is retried from its schedule, which must still fit it.
        runs = history.summaries(tables.runs_to_retry(row.name)).values()
        if count := sum(run.header.failed_step == START for run in runs):
            yield f"{_queued(count, 'retry', 'retries')} of {old.workflow_name} will be dropped."


def _queued(count: int, one: str, many: str) -> str:
    return f"{count:,} queued {one if count == 1 else many}"
