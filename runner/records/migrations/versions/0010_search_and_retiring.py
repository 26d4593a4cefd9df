"""Let runs be found by key, label, input and error, and let a workflow be retired."""

import json
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

from runner.common.masking import mask_marks
from runner.records.search_terms import searchable, terms_of

revision = "0010"
down_revision = "0009"

_RUNS = sa.table(
    "briefrun_runs", *map(sa.column, ("id", "workflow", "created_at", "summary", "error"))
)
_TERMS = sa.table("briefrun_run_terms", *map(sa.column, ("term", "created_at", "run")))


def upgrade() -> None:
    op.add_column(
        "briefrun_versions",
        sa.Column("is_retired", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.add_column("briefrun_runs", sa.Column("error", sa.Text))
    op.create_table(
        "briefrun_run_terms",
        sa.Column("term", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("created_at", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("run", sa.String, primary_key=True),
        sqlite_with_rowid=False,
    )
    _fill(connection := op.get_bind())
    op.create_index("terms_by_age", "briefrun_run_terms", ["created_at"])
    op.drop_index("runs_by_key", "briefrun_runs")
    op.create_index("runs_by_key", "briefrun_runs", ["key", "workflow"])
    has_error = sa.text("error IS NOT NULL")
    op.create_index(
        "runs_by_error",
        "briefrun_runs",
        ["created_at", "id", "error"],
        postgresql_where=has_error,
        sqlite_where=has_error,
    )
    if connection.dialect.name == "postgresql":
        _index_trigrams(connection)
        op.execute("ANALYZE briefrun_runs, briefrun_run_terms")


def _index_trigrams(connection: sa.Connection) -> None:
    """A database's owner may add this extension. Without it, a search reads every error."""
    with suppress(sa.exc.DBAPIError), connection.begin_nested():
        op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        op.execute(
            "CREATE INDEX runs_by_error_text ON briefrun_runs USING gin (error gin_trgm_ops) "
            "WHERE error IS NOT NULL"
        )


def _fill(connection: sa.Connection) -> None:
    runs, after = _RUNS.c, ""
    page = sa.select(runs.id, runs.created_at, runs.summary).where(~runs.workflow.contains("/"))
    set_error = sa.update(_RUNS).where(runs.id == sa.bindparam("run"))
    while rows := connection.execute(
        page.where(runs.id > after).order_by(runs.id).limit(500)
    ).all():
        terms, errors = list[dict[str, Any]](), list[dict[str, str]]()
        for run, created_at, summary in rows:
            fields = json.loads(summary)
            header = json.loads(fields["run"])
            found = terms_of({}, json.loads(mask_marks(fields.get("input", "null"))))
            terms += ({"term": term, "created_at": created_at, "run": run} for term in found)
            if step := header.get("failedStep"):
                errors.append(
                    {"run": run, "error": searchable(f"{_subject(step)}: {header.get('error')}")}
                )
        if terms:
            connection.execute(sa.insert(_TERMS), terms)
        if errors:
            connection.execute(set_error, errors)
        after = rows[-1].id


def _subject(step: str) -> str:
    if step.endswith(".undo"):
        return f'the undo of step "{step.removesuffix(".undo")}"'
    return {"$output": "output", "$start": "could not start"}.get(step, f'step "{step}"')
