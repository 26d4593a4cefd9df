"""The audit log's tables, and noticing what a transaction changes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from sqlalchemy import delete, event
from sqlmodel import Session, col, func, select

from runner.records.database import Database, pages
from runner.records.tables import (
    AuditRow,
    AuditSubjectRow,
    CompilationRow,
    NotesRow,
    ScheduleRow,
    TriggerRow,
    VersionRow,
)

Columns = Mapping[str, Any]
_WORKING_TABLES = NotesRow.__tablename__, CompilationRow.__tablename__
"""The compiler's own. A change to only these is none that anyone has made."""


class AuditRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, session: Session, entries: Iterable[tuple[Columns, Iterable[str]]]) -> None:
        """Store entries, each with the subjects that it is found under. They may be known."""
        rows, links = dict[str, Columns](), set[tuple[str, str]]()
        for row, subjects in entries:
            rows[row["id"]] = row
            links.update((subject, row["id"]) for subject in subjects)
        self._database.upsert(session, AuditRow, ["id"], [*rows.values()])
        linked = [{"subject": subject, "entry": entry} for subject, entry in sorted(links)]
        self._database.upsert(session, AuditSubjectRow, ["subject", "entry"], linked)

    def withdraw(self, entry: str, subjects: Collection[str]) -> None:
        link = AuditSubjectRow
        with self._database.writing() as session:
            session.exec(delete(AuditRow).where(col(AuditRow.id) == entry))
            for some in pages([*subjects]):
                own = col(link.subject).in_(some), col(link.entry) == entry
                session.exec(delete(link).where(*own))

    def newest_first(
        self,
        subjects: Sequence[str | None],
        actions: Sequence[str | None],
        who: str | None,
        ids: tuple[str, str],
        most: int,
    ) -> list[AuditRow]:
        """Those with any of the subjects and any of the actions, from one id up to another.

        `None` stands for any. Each pair is a query of its own, so that an index gives the order.
        """
        found: dict[str, AuditRow] = {}
        with self._database.reading() as session:
            for subject, action in product(subjects, actions):
                wanted = {name: text for name, text in (("who", who), ("action", action)) if text}
                query, order = select(AuditRow).filter_by(**wanted), col(AuditRow.id)
                if subject:
                    order = col(AuditSubjectRow.entry)
                    query = query.join(AuditSubjectRow, order == AuditRow.id)
                    query = query.where(AuditSubjectRow.subject == subject)
                query = query.where(order >= ids[0], order < ids[1]).order_by(order.desc())
                found |= {row.id: row for row in session.exec(query.limit(most))}
        return [found[id] for id in sorted(found, reverse=True)[:most]]

    def actions(self) -> list[str]:
        """All that the log has. It jumps from each to the next, where DISTINCT reads every row."""
        found, least = [""], select(func.min(AuditRow.action))
        with self._database.reading() as session:
            while following := session.exec(least.where(AuditRow.action > found[-1])).one():
                found.append(following)
        return found[1:]


class Edits:
    """What a transaction changes from now on. Read it after a flush."""

    def __init__(self, session: Session) -> None:
        self.are_any = False
        self.subjects: dict[str, dict[str, Any]] = {}
        """The workflows, schedules and triggers among that, each with its details."""
        event.listen(session, "before_flush", self._note_rows)
        event.listen(session.connection(), "after_cursor_execute", self._note_statement, named=True)

    def _note_rows(self, session: Session, *_: object) -> None:
        for row in (*session.new, *filter(session.is_modified, session.dirty), *session.deleted):
            match row:
                case VersionRow():
                    self.subjects[f"workflow:{row.workflow}"] = {"version": row.number}
                case ScheduleRow():
                    self.subjects[f"schedule:{row.name}"] = {}
                case TriggerRow():
                    self.subjects[f"trigger:{row.name}"] = {}

    def _note_statement(self, cursor: Any, context: Any, **_: object) -> None:
        # With RETURNING, SQLite counts the rows only once they are fetched.
        if context.isinsert or (context.is_crud and (cursor.rowcount or cursor.description)):
            self.are_any |= context.compiled.statement.table.name not in _WORKING_TABLES
