"""Let outcomes and durations be summed up from an index alone."""

from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    # A large archive may have been given it beforehand, without blocking its writers.
    columns = ["workflow", "created_at", "status", "finished_at"]
    op.create_index("runs_with_times", "briefrun_runs", columns, if_not_exists=True)
