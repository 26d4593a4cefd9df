"""The tables. A change here needs a migration in `migrations/versions/`.

JSON is kept as ASCII text: PostgreSQL's JSON types would refuse NUL and reorder keys.
"""

from datetime import datetime

from sqlalchemy import CheckConstraint, Index, Text, UniqueConstraint
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel


class Table(SQLModel, registry=registry()):
    """Has a registry of its own, so that a user's SQLModel tables and ours never meet."""


class VersionRow(Table, table=True):
    """Only `status` and `promotion` ever change."""

    __tablename__ = "briefrun_versions"
    __table_args__ = (
        UniqueConstraint("workflow", "digest", name="one_version_per_content"),
        UniqueConstraint("workflow", "promotion", name="one_version_per_promotion"),
        CheckConstraint("promotion IS NULL OR status = 'approved'", name="current_is_approved"),
    )

    workflow: str = Field(primary_key=True)
    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    digest: str
    document: str = Field(sa_type=Text)
    brief: str | None = Field(sa_type=Text)
    origin: str
    tools_fingerprint: str
    status: str
    promotion: int | None
    """Rises each time a version is made current, so the highest is the current one."""
    created_at: datetime


class RunRow(Table, table=True):
    __tablename__ = "briefrun_runs"
    __table_args__ = (
        Index("runs_by_age", "created_at", "id"),
        Index("runs_by_workflow", "workflow", "created_at"),
        Index("runs_by_status", "status", "created_at"),
        Index("runs_by_key", "workflow", "key"),
        Index("runs_by_end", "finished_at"),
    )

    id: str = Field(primary_key=True)
    workflow: str
    version: int
    key: str | None
    status: str
    revision: int
    created_at: datetime
    finished_at: datetime
    summary: str = Field(sa_type=Text)
    """The fields of its snapshot that a list of runs shows."""
    details: str = Field(sa_type=Text)
    """The other fields."""
    journal: str = Field(sa_type=Text)


class ModeRow(Table, table=True):
    __tablename__ = "briefrun_modes"

    name: str = Field(primary_key=True)
    options: str = Field(sa_type=Text)


class IdentityRow(Table, table=True):
    """Its one row tells this database from any other, whatever address it is reached by."""

    __tablename__ = "briefrun_identity"

    id: str = Field(primary_key=True)


class NotesRow(Table, table=True):
    """What the compiler worked out for a brief. Without it, a model is only asked again."""

    __tablename__ = "briefrun_notes"

    workflow: str = Field(primary_key=True)
    version: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    brief_digest: str = Field(primary_key=True)
    notes: str = Field(sa_type=Text)
    written_at: datetime
