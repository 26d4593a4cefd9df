"""`run.lastSuccess`: the latest run of a job that was done before a given time.

The job is a schedule, or else a workflow on one input. Try-outs and drafts count for neither.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import TYPE_CHECKING

from runner.state.run_views import milliseconds, time_of
from runner.state.snapshot import Snapshot, input_scope, schedule_scope

if TYPE_CHECKING:
    from runner.records.tables import SuccessRow
    from runner.runs.stores import Stores


def last_success(stores: "Stores", scope: str, before: int | None = None) -> str:
    """Returns JSON. Redis is read before SQL, so that a run being archived is not missed."""
    found = []
    by_time = groupby(_done_in_redis(stores, scope, before), lambda run: _row(scope, run).at)
    for _, runs in islice(by_time, 1):  # A tick that was run anew has several.
        found.append(_row(scope, max(runs, key=lambda run: run.header.created_at)))
    workflow, is_for_input, _ = scope.partition("/")
    if is_for_input:  # Some runs are listed without their input; see `run_monitor.lua`.
        for run in _done_in_redis(stores, workflow, None):
            row = _row(input_scope(workflow, run.fields["input"]), run)
            found += [row] if row.scope == scope and (before is None or row.at < before) else []
    found += filter(None, [stores.archive.last_success(scope, before)])
    return max(found, key=lambda row: row.at).value if found else "null"


def _done_in_redis(stores: "Stores", scope: str, before: int | None) -> Iterator[Snapshot]:
    for run in stores.monitor.successes(scope, before):
        summary = (header := stores.todos.header(run)) and stores.todos.summary(header)
        if summary and summary.header.status == "done":
            yield summary


def rows_of(ended: Iterable[Snapshot]) -> list["SuccessRow"]:
    """The rows to archive with some ended runs."""
    ended = sorted(ended, key=lambda run: run.header.created_at)  # A tick's newest run counts.
    return [*{(row.scope, row.at): row for run in ended for row in _rows_of(run)}.values()]


def _rows_of(snapshot: Snapshot) -> Iterator["SuccessRow"]:
    """A run has none unless a later run may ask for it."""
    header = snapshot.header
    if header.status != "done" or header.try_out:
        return
    if header.schedule:
        yield _row(schedule_scope(header.workflow, header.schedule), snapshot)
    if "last" in snapshot.fields:
        yield _row(input_scope(header.workflow, snapshot.fields["input"]), snapshot)


def _row(scope: str, snapshot: Snapshot) -> "SuccessRow":
    from runner.records.tables import SuccessRow  # Not above, so that a worker starts without SQL.

    header = snapshot.header
    time = time_of(header.scheduled_for, header.created_at)
    # The output is copied as text, because decoding it would confuse its marks with data.
    output = snapshot.fields.get(f"output:{header.result}", "null")
    about = json.dumps({"id": header.id, "scheduledFor": time.isoformat()}).removesuffix("}")
    return SuccessRow(scope=scope, at=milliseconds(time), value=f'{about}, "output": {output}}}')
