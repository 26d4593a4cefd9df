"""Let every filter on runs read one page of an index, in the order in which runs are listed."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("runs_by_workflow", "runs_by_status"):
        op.drop_index(name, "briefrun_runs")
    for name, columns in {
        "runs_by_workflow": ["workflow"],
        "runs_by_status": ["status"],
        "runs_by_outcome": ["workflow", "status"],
        "runs_by_version": ["workflow", "version"],
    }.items():
        op.create_index(name, "briefrun_runs", [*columns, "created_at", "id"])
