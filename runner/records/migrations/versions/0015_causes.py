"""Let failed runs be grouped by their cause."""

import json

import sqlalchemy as sa
from alembic import op

from runner.records.search_terms import cause_of

revision = "0015"
down_revision = "0014"

_RUNS = sa.table(
    "briefrun_runs", *map(sa.column, ("id", "workflow", "status", "summary", "error", "cause"))
)


def upgrade() -> None:
    op.add_column("briefrun_runs", sa.Column("cause", sa.String))
    _fill(op.get_bind())
    has_cause = sa.text("cause IS NOT NULL")
    op.create_index(
        "runs_by_cause",
        "briefrun_runs",
        ["cause", "created_at", "id", "workflow", "version", "finished_at"],
        postgresql_where=has_cause,
        sqlite_where=has_cause,
    )


def _fill(connection: sa.Connection) -> None:
    runs, after = _RUNS.c, ""
    failed = runs.status == "failed", runs.error.is_not(None)
    page = sa.select(runs.id, runs.workflow, runs.error, runs.summary).where(*failed)
    while rows := connection.execute(
        page.where(runs.id > after).order_by(runs.id).limit(500)
    ).all():
        causes = [
            {"run": run, "cause": cause_of(workflow, error)}
            for run, workflow, error, summary in rows
            if not json.loads(json.loads(summary)["run"]).get("parent")
        ]
        if causes:
            connection.execute(sa.update(_RUNS).where(runs.id == sa.bindparam("run")), causes)
        after = rows[-1].id
