"""Keep triggers, their deliveries, and the ids of the webhooks that have come."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "briefrun_events", sa.Column("hops", sa.Integer, nullable=False, server_default="0")
    )
    op.create_table(
        "briefrun_triggers",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("since", sa.BigInteger, nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("applied", sa.Boolean, nullable=False),
        sa.Column("rate_used_until", sa.Double, nullable=False),
    )
    op.create_index("triggers_by_source", "briefrun_triggers", ["source"])
    op.create_table(
        "briefrun_deliveries",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("trigger", sa.String, nullable=False),
        sa.Column("cause", sa.String, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("hops", sa.Integer, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("reason", sa.String),
        sa.Column("detail", sa.Text),
        sa.Column("repeats", sa.Integer, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("held_until", sa.BigInteger),
        sa.Column("debounce_key", sa.String),
        sa.Column("debounced_since", sa.BigInteger),
        sa.Column("run", sa.String),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    for name, columns in {
        "deliveries_by_due": ["due_at"],
        "deliveries_in_order": ["trigger", "due_at", "number"],
        "deliveries_by_hold": ["held_until"],
        "deliveries_by_trigger": ["trigger", "number"],
        "deliveries_by_cause": ["trigger", "cause"],
        "deliveries_by_debounce": ["trigger", "debounce_key", "due_at"],
        "deliveries_by_state": ["state", "at"],
    }.items():
        op.create_index(name, "briefrun_deliveries", columns)
    op.create_table(
        "briefrun_webhook_ids",
        sa.Column("trigger", sa.String, primary_key=True),
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("expires_at", sa.BigInteger),
    )
    op.create_index("webhook_ids_by_expiry", "briefrun_webhook_ids", ["expires_at"])
