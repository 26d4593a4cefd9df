"""Keep a log of who changed what."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "briefrun_audit",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("who", sa.String, nullable=False),
        sa.Column("via", sa.String),
        sa.Column("face", sa.String, nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("subject", sa.String),
        sa.Column("details", sa.Text, nullable=False),
        sa.Column("note", sa.Text),
        sa.Column("confirmed", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("audit_by_who", "briefrun_audit", ["who", "id"])
    op.create_index("audit_by_action", "briefrun_audit", ["action", "id"])
    op.create_table(
        "briefrun_audit_subjects",
        sa.Column("subject", sa.String, primary_key=True),
        sa.Column("entry", sa.String, primary_key=True),
        sqlite_with_rowid=False,
    )
