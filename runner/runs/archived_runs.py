"""A run as a row of the archive."""

import json
from typing import TYPE_CHECKING

from runner.records.search_terms import cause_of, searchable, terms_of
from runner.state import format_1
from runner.state.run_views import describe_failure, moment
from runner.state.snapshot import Header, Snapshot

if TYPE_CHECKING:
    from runner.records.archive import NewRunRow


def cause_in(header: Header) -> str | None:
    """A child run has none, as it is retried through its parent, which has failed with it."""
    error = describe_failure(header.failed_step, header.error)
    is_own_failure = header.status == "failed" and not header.parent
    return cause_of(header.workflow, error) if error and is_own_failure else None


def to_row(snapshot: Snapshot) -> "NewRunRow":
    from runner.records.archive import NewRunRow  # Not above: a worker starts without SQL.

    header, summary = snapshot.header, snapshot.summary().fields
    details = {name: value for name, value in snapshot.fields.items() if name not in summary}
    is_listed = header.place is None
    error = describe_failure(header.failed_step, header.error)
    has_fields = summary.get("input", "").startswith("{")
    return NewRunRow(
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
        error=searchable(error) if error and is_listed else None,
        cause=cause_in(header),
        terms=terms_of(header.labels, has_fields and snapshot.input) if is_listed else (),
    )


def from_columns(summary: str, details: str = "{}", journal: str = "[]") -> Snapshot:
    """As much of a run as these columns of its row hold."""
    return format_1.upgraded(
        Snapshot(json.loads(summary) | json.loads(details), json.loads(journal))
    )
