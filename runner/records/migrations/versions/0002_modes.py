"""Create the table of named modes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "briefrun_modes",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("options", sa.Text, nullable=False),
    )
