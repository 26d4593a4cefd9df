"""Create the tables."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "briefrun_versions",
        sa.Column("workflow", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("brief", sa.Text),
        sa.Column("origin", sa.String, nullable=False),
        sa.Column("tools_fingerprint", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("promotion", sa.Integer),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("workflow", "digest", name="one_version_per_content"),
        sa.UniqueConstraint("workflow", "promotion", name="one_version_per_promotion"),
        sa.CheckConstraint("promotion IS NULL OR status = 'approved'", name="current_is_approved"),
    )
    op.create_table(
        "briefrun_runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("workflow", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("key", sa.String),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("details", sa.Text, nullable=False),
        sa.Column("journal", sa.Text, nullable=False),
        sa.Index("runs_by_age", "created_at", "id"),
        sa.Index("runs_by_workflow", "workflow", "created_at"),
        sa.Index("runs_by_status", "status", "created_at"),
        sa.Index("runs_by_key", "workflow", "key"),
        sa.Index("runs_by_end", "finished_at"),
    )
    op.create_table(
        "briefrun_modes",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("options", sa.Text, nullable=False),
    )
    identity = op.create_table("briefrun_identity", sa.Column("id", sa.String, primary_key=True))
    op.bulk_insert(identity, [{"id": secrets.token_hex(16)}])
