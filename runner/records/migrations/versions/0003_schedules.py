"""Add schedules, their ticks, and notices."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "briefrun_successes",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "briefrun_schedules",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("applied", sa.Boolean, nullable=False),
        sa.Column("next_at", sa.BigInteger),
        sa.Column("due_at", sa.BigInteger),
        sa.Index("schedules_by_due", "due_at"),
    )
    op.create_table(
        "briefrun_ticks",
        sa.Column("schedule", sa.String, primary_key=True),
        sa.Column("at", sa.BigInteger, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("reason", sa.String),
        sa.Column("since", sa.BigInteger),
        sa.Column("run", sa.String),
        sa.Column("concurrency", sa.Integer),
        sa.Column("spec", sa.Text),
        sa.Column("held_until", sa.BigInteger),
        sa.Index("ticks_by_state", "schedule", "state", "kind", "at"),
        sa.Index("ticks_by_time", "state", "at"),
    )
    op.create_table(
        "briefrun_standings",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("failing", sa.Boolean, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "briefrun_notices",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("channel", sa.String, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("error", sa.Text),
        sa.Index("notices_by_due", "due_at"),
        sa.Index("notices_by_state", "state", "at"),
    )
