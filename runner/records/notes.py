"""The compiler's notes on the versions that it made from prose."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlmodel import and_, col, select

from runner.records.database import Database
from runner.records.tables import NotesRow, VersionRow
from runner.records.versions import Version
from runner.workflow.values import digest_of


class CompilerNotes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, version: Version, brief: str, notes: dict[str, Any]) -> None:
        row = NotesRow(
            workflow=version.name,
            version=version.version,
            brief_digest=digest_of(brief),
            notes=json.dumps(notes),
            written_at=datetime.now(UTC),
        )
        with self._database.writing(alone=True) as session:
            session.merge(row)

    def nearest(self, name: str, brief: str, version: int | None = None) -> dict[str, Any] | None:
        """The latest on this very brief, or else on any. A rejected version's don't count."""
        own = and_(
            col(VersionRow.workflow) == NotesRow.workflow,
            col(VersionRow.number) == NotesRow.version,
        )
        query = (
            select(NotesRow.notes)
            .join(VersionRow, own)
            .where(NotesRow.workflow == name, VersionRow.status != "rejected")
            .order_by(
                (col(NotesRow.brief_digest) == digest_of(brief)).desc(),
                col(NotesRow.written_at).desc(),
            )
        )
        with self._database.reading() as session:
            query = query if version is None else query.where(NotesRow.version == version)
            found = session.exec(query.limit(1)).first()
        return None if found is None else dict(json.loads(found))
