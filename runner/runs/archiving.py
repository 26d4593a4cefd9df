"""Moving ended runs from Redis to SQL, and pruning them there."""

import json
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from runner.runs import last_success
from runner.runs.stores import Stores
from runner.state.run_views import milliseconds, moment
from runner.state.snapshot import ENDED, Snapshot

if TYPE_CHECKING:
    from runner.records.tables import RunRow, SuccessRow

BATCH = 100
HIDE_FOR = 10
"""Seconds for which other workers leave a batch alone. After that they take it over."""


def archive_batch(stores: Stores, age: float) -> int:
    """Archive some of the runs that ended `age` seconds ago or more. Returns how many it took.

    It is safe to run twice, or to be killed in: SQL accepts only a higher revision than it has, and
    Redis deletes only the revision that was archived.
    """
    taken = stores.todos.take_ended(age, BATCH, HIDE_FOR)
    ended = [snapshot for snapshot in taken if snapshot.header.status in ENDED]
    if ended:
        stores.bind_database()
        tracer = stores.tracer
        known = stores.archive.statuses([one.header.id for one in ended]) if tracer else {}
        stores.archive.store([to_row(snapshot) for snapshot in ended], _successes(ended))
        if tracer:
            for snapshot in ended:
                tracer.run(snapshot, is_known=snapshot.header.id in known)
        stores.todos.evict([snapshot.header for snapshot in ended])
    return len(taken)


def prune(stores: Stores, older_than: float) -> int:
    """Delete the archived runs that ended more than `older_than` seconds ago, and old records."""
    before = datetime.now(UTC) - timedelta(seconds=older_than)
    stores.schedules.prune(milliseconds(before))
    stores.outbox.prune(milliseconds(before))
    stores.archive.prune_successes(milliseconds(before))
    return stores.archive.prune(before)


def _successes(ended: list[Snapshot]) -> list["SuccessRow"]:
    rows = {
        (row.scope, row.at): row for snapshot in ended for row in last_success.rows_of(snapshot)
    }
    return [rows[key] for key in sorted(rows)]


def to_row(snapshot: Snapshot) -> "RunRow":
    from runner.records.tables import RunRow  # Imported late, so that a worker starts without SQL.

    header, summary = snapshot.header, snapshot.summary().fields
    details = {name: value for name, value in snapshot.fields.items() if name not in summary}
    return RunRow(
        id=header.id,
        workflow=header.workflow,
        version=header.version,
        key=header.key,
        status=header.status,
        revision=header.revision,
        created_at=moment(header.created_at),
        finished_at=moment(header.finished_at or header.created_at),
        summary=json.dumps(summary),
        details=json.dumps(details),
        journal=json.dumps(snapshot.journal),
    )


def from_row(row: "RunRow") -> Snapshot:
    return Snapshot(json.loads(row.summary) | json.loads(row.details), json.loads(row.journal))
