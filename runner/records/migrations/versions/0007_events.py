"""Keep the events that are sent from outside, and who took each."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "briefrun_events",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("key", sa.String),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("is_announced", sa.Boolean, nullable=False),
        sa.UniqueConstraint("name", "id", name="one_event_per_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("events_by_topic", "briefrun_events", ["name", "key", "number"])
    op.create_index("events_by_age", "briefrun_events", ["is_announced", "at"])
    op.create_table(
        "briefrun_event_takers",
        sa.Column("event", sa.BigInteger, primary_key=True),
        sa.Column("run", sa.String, primary_key=True),
        sa.Column("step", sa.String, nullable=False),
    )
