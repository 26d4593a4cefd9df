"""The compiler's notes on the versions that a model wrote."""

import json
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlmodel import and_, col, select

from runner.records.database import Database
from runner.records.tables import NotesRow, VersionRow
from runner.records.version_view import Version

_OWN_VERSION = and_(
    col(VersionRow.workflow) == NotesRow.workflow, col(VersionRow.number) == NotesRow.version
)
_LATEST = col(NotesRow.written_at).desc()


class StoredNotes(NamedTuple):
    version: int
    brief_digest: str
    """The digest of the brief that the version came from, even through revisions and repairs."""
    notes: dict[str, Any]


class CompilerNotes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, version: Version, brief_digest: str, notes: dict[str, Any]) -> None:
        row = NotesRow(
            workflow=version.name,
            version=version.version,
            brief_digest=brief_digest,
            notes=json.dumps(notes),
            written_at=datetime.now(UTC),
        )
        with self._database.writing(exclusive=True) as session:
            session.merge(row)

    def for_version(self, version: Version) -> StoredNotes | None:
        own = (NotesRow.workflow == version.name, NotesRow.version == version.version)
        return self._first(select(NotesRow).where(*own).order_by(_LATEST))

    def latest(self, name: str, brief_digest: str | None = None) -> StoredNotes | None:
        """The newest notes on a workflow, or on one brief of it, ignoring rejected versions."""
        query = select(NotesRow).join(VersionRow, _OWN_VERSION).order_by(_LATEST)
        query = query.where(NotesRow.workflow == name, VersionRow.status != "rejected")
        return self._first(
            query.where(NotesRow.brief_digest == brief_digest) if brief_digest else query
        )

    def _first(self, query: Any) -> StoredNotes | None:
        with self._database.reading() as session:
            row = session.exec(query.limit(1)).first()
            return row and StoredNotes(row.version, row.brief_digest, json.loads(row.notes))
