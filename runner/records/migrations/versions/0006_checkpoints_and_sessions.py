"""Keep copies of live runs, and conversations, so that losing Redis loses neither."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    redis = op.create_table(
        "briefrun_redis",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("counter", sa.BigInteger, nullable=False),
        sa.Column("address", sa.String),
        sa.Column("worker_seen_at", sa.BigInteger, nullable=False),
        sa.Column("pruned_before", sa.BigInteger, nullable=False),
        sa.Column("restored_at", sa.BigInteger),
        sa.Column("restored_runs", sa.Integer),
    )
    op.bulk_insert(redis, [{"id": 1, "counter": 0, "worker_seen_at": 0, "pruned_before": 0}])
    op.create_table(
        "briefrun_checkpoints",
        sa.Column("run", sa.String, primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("header", sa.Text, nullable=False),
    )
    for table, owner in (
        ("briefrun_checkpoint_fields", "run"),
        ("briefrun_session_fields", "session"),
    ):
        op.create_table(
            table,
            sa.Column(owner, sa.String, primary_key=True),
            sa.Column("name", sa.String, primary_key=True),
            sa.Column("value", sa.Text, nullable=False),
        )
