"""Keep every success that a later run may ask for, and make digests depend on key order."""

import json
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

from runner.workflow import Workflow
from runner.workflow.values import digest_of

revision = "0005"
down_revision = "0004"

_NO_INPUT: tuple[object, ...] = (None, {})
_DONE_RUNS = """
    SELECT r.summary FROM briefrun_runs r
    JOIN briefrun_versions v ON v.workflow = r.workflow AND v.number = r.version
    WHERE r.status = 'done' AND (r.key LIKE 'schedule:%' OR (
        v.promotion IS NOT NULL AND v.document LIKE '%lastSuccess%'))
"""


def upgrade() -> None:
    _redo_digests(op.get_bind())
    _spread_successes(op.get_bind())


def _redo_digests(connection: sa.Connection) -> None:
    rows = connection.execute(sa.text("SELECT workflow, number, document FROM briefrun_versions"))
    update = "UPDATE briefrun_versions SET digest = :digest WHERE workflow = :name AND number = :n"
    for name, number, document in rows.all():
        digest = Workflow.model_validate(json.loads(document)).digest
        connection.execute(sa.text(update), {"digest": digest, "name": name, "n": number})


def _spread_successes(connection: sa.Connection) -> None:
    """Replace the one row per workflow by one per input and time, using the archived runs."""
    latest = connection.execute(sa.text("SELECT scope, at, value FROM briefrun_successes")).all()
    op.drop_table("briefrun_successes")
    table = op.create_table(
        "briefrun_successes",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("at", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    found = {(scope, at): value for scope, at, value in latest if "@" in scope}
    for (summary,) in connection.execute(sa.text(_DONE_RUNS)):
        found |= _successes_of(json.loads(summary))
    archived = sa.text("SELECT 1 FROM briefrun_runs WHERE id = :id")
    for scope, at, value in (row for row in latest if "@" not in row.scope):
        # The input of a pruned run is unknown, so it counts only for runs with no input.
        if not connection.scalar(archived, {"id": json.loads(value)["id"]}):
            found |= {(f"{scope}/{digest_of(none)[:32]}", at): value for none in _NO_INPUT}
    op.bulk_insert(table, [{"scope": s, "at": at, "value": v} for (s, at), v in found.items()])


def _successes_of(fields: dict[str, str]) -> dict[tuple[str, int], str]:
    run = json.loads(fields["run"])
    created = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=run["createdAt"])
    time = run.get("scheduledFor") or created.isoformat()
    output = json.loads(fields.get(f"output:{run['result']}", "null"))
    value = json.dumps({"id": run["id"], "scheduledFor": time, "output": output})
    scopes = [f"{run['workflow']}/{digest_of(json.loads(fields['input']))[:32]}"]
    scopes += [f"{run['workflow']}@{run['schedule']}"] if run.get("schedule") else []
    return {
        (scope, round(datetime.fromisoformat(time).timestamp() * 1000)): value for scope in scopes
    }
