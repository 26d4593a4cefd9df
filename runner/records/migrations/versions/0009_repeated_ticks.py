"""Let a tick be run anew, and its run wait for a retry."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("briefrun_ticks", sa.Column("earlier_runs", sa.Text))
    op.add_column("briefrun_ticks", sa.Column("retry", sa.Text))
