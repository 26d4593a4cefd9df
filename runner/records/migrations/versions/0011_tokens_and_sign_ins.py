"""Keep named tokens, browsers' sessions, sign-in links, and the addresses to hide from them."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "briefrun_tokens",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("digest", name="one_token_per_digest"),
    )
    op.create_table(
        "briefrun_sign_ins",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("is_link", sa.Boolean, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("proof", sa.Text, nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("sign_ins_by_expiry", "briefrun_sign_ins", ["expires_at"])
    op.create_table(
        "briefrun_former_addresses",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("address", sa.Text, nullable=False),
    )
