"""Immutable, numbered versions of workflows, and which one is current."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row, bindparam, exists, update
from sqlalchemy.orm import aliased, defer
from sqlmodel import Session, col, func, select

from runner.common.errors import InputError, NotFoundError, suggest
from runner.records.database import Database
from runner.records.lookups import Lookups
from runner.records.tables import VersionRow
from runner.records.version_view import Version
from runner.workflow import Workflow
from runner.workflow.names import parse_reference

_PROPOSED = ("editor", "model", "freeze", "repair", "revision")
_WITHOUT_TEXTS = [defer(VersionRow.document), defer(VersionRow.brief)]  # type: ignore[arg-type]
_CURRENT = (
    select(VersionRow)
    .options(*_WITHOUT_TEXTS)
    .where(VersionRow.workflow == bindparam("name"), col(VersionRow.promotion).is_not(None))
    .order_by(col(VersionRow.promotion).desc())
    .limit(1)
)


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.workflow = Lookups(database.rows, database.address).workflow

    def add(
        self, workflow: Workflow, *, brief: str | None, origin: str, fingerprint: str, promote: bool
    ) -> Version:
        """Store a workflow, unless that content is stored; with `promote`, make it current.

        What a model wrote is a draft, and only approval makes a draft current.
        """
        with self._database.writing(exclusive=True) as session:
            return add_version(session, workflow, brief, origin, fingerprint, promote=promote)

    def find(self, reference: str) -> Version:
        name, number = parse_reference(reference)
        if number is None and (row := self._database.first(_CURRENT, name=name)):
            return _version(row, current=True)
        with self._database.reading() as session:
            return find_version(session, reference)

    def history(self, name: str) -> list[Version]:
        """Every version of a workflow, oldest first."""
        with self._database.reading() as session:
            return version_history(session, name)

    def workflows(self, *, retired: bool = False) -> list[Version]:
        """For each name, its current version or, if it has none, its latest."""
        with self._database.reading() as session:
            return listed_versions(session, retired=retired)

    def drafts(self) -> list[Version]:
        """The drafts that have no newer approved version, oldest first."""
        later = aliased(VersionRow)
        overtaken = exists().where(
            col(later.workflow) == VersionRow.workflow,
            col(later.number) > VersionRow.number,
            col(later.promotion).is_not(None),
        )
        query = (
            select(VersionRow)
            .options(*_WITHOUT_TEXTS)
            .where(VersionRow.status == "draft", ~overtaken, ~col(VersionRow.is_retired))
        )
        with self._database.reading() as session:
            rows = session.exec(query.order_by(col(VersionRow.created_at))).all()
        return [_version(row, current=False) for row in rows]

    def brief(self, version: Version) -> str | None:
        """The brief that a version was compiled from, as it was written."""
        with self._database.reading() as session:
            return session.get_one(VersionRow, (version.name, version.version)).brief


def add_version(
    session: Session,
    workflow: Workflow,
    brief: str | None,
    origin: str,
    fingerprint: str,
    *,
    promote: bool,
) -> Version:
    """Like `Versions.add`, but within the caller's transaction."""
    is_proposed = origin in _PROPOSED
    same = _versions_of(workflow.name).where(VersionRow.digest == workflow.digest)
    row = session.exec(same).first() or VersionRow(
        workflow=workflow.name,
        number=_next_number(session, workflow.name, VersionRow.number),
        digest=workflow.digest,
        document=json.dumps(workflow.to_document()),
        brief=brief,
        origin=origin,
        tools_fingerprint=fingerprint,
        status="draft" if is_proposed else "approved",
        promotion=None,
        created_at=datetime.now(UTC),
    )
    may_be_added = not is_proposed and (row.status == "rejected" or row.origin == "editor")
    if promote and (row.status == "approved" or may_be_added):
        _promote(session, row)
    else:  # Only a version that is made current takes the place of a retired one.
        latest = _current(session, workflow.name)
        row.is_retired = row.status != "draft" and latest is not None and latest.is_retired
    session.add(row)
    return _version_in(session, row)


def approve_version(session: Session, reference: str) -> Version:
    """Make a version current. Approving an old one is the rollback."""
    row = _find_numbered(session, reference)
    _promote(session, row)
    return _version_in(session, row)


def reject_version(session: Session, reference: str) -> Version:
    """Stop a version from getting new runs. If it was current, the previous one becomes current."""
    row = _find_numbered(session, reference)
    row.status, row.promotion = "rejected", None
    return _version_in(session, row)


def retire_versions(session: Session, name: str) -> Version:
    """Returns the version that was current, or else the latest."""
    version_history(session, name)  # It raises if there is no such workflow.
    _mark_retired(session, name, True)
    last = _versions_of(name).order_by(col(VersionRow.number).desc())
    return _version(_current(session, name) or session.exec(last).first(), current=False)


def listed_versions(session: Session, *, retired: bool = False) -> list[Version]:
    query = select(VersionRow).options(*_WITHOUT_TEXTS).where(VersionRow.is_retired == retired)
    ranked = sorted(
        session.exec(query), key=lambda row: (row.workflow, row.promotion or 0, row.number)
    )
    best = {row.workflow: row for row in ranked}
    return [_version(row, current=row.promotion is not None) for row in best.values()]


def find_version(session: Session, reference: str) -> Version:
    row = _find(session, reference)
    return _version_in(session, row) if "@" in reference else _version(row, current=True)


def version_history(session: Session, name: str) -> list[Version]:
    name, _ = parse_reference(name)
    rows = session.exec(_versions_of(name).order_by(col(VersionRow.number))).all()
    if not rows:
        raise _unknown(session, name)
    return _mark_current(rows)


def workflow_in(session: Session, version: Version) -> Workflow:
    row = session.get_one(VersionRow, (version.name, version.version))
    return Workflow.model_validate(json.loads(row.document))


def _versions_of(name: str) -> Any:
    return select(VersionRow).options(*_WITHOUT_TEXTS).where(VersionRow.workflow == name)


def _next_number(session: Session, name: str, column: Any) -> int:
    highest = session.exec(select(func.max(column)).where(VersionRow.workflow == name)).one()
    return int(highest or 0) + 1


def _current(session: Session, name: str) -> VersionRow | None:
    return session.exec(_CURRENT, params={"name": name}).first()


def _promote(session: Session, row: VersionRow) -> None:
    if _current(session, row.workflow) is row and not row.is_retired:
        return
    promotion = _next_number(session, row.workflow, VersionRow.promotion)
    _mark_retired(session, row.workflow, False)
    row.status, row.promotion = "approved", promotion


def _mark_retired(session: Session, name: str, is_retired: bool) -> None:
    others = col(VersionRow.workflow) == name, col(VersionRow.is_retired) != is_retired
    session.exec(update(VersionRow).where(*others).values(is_retired=is_retired))


def _find(session: Session, reference: str) -> VersionRow:
    name, number = parse_reference(reference)
    if number is None:
        row = _current(session, name)
    else:
        row = session.exec(_versions_of(name).where(VersionRow.number == number)).first()
    if row:
        return row
    latest = _next_number(session, name, VersionRow.number) - 1
    if not latest:
        raise _unknown(session, name)
    if number is None:
        raise NotFoundError(
            f'workflow "{name}" has no current version: its versions are drafts, were only tried, '
            f"or were rejected. Name one ({name}@{latest}), or make it current with "
            f"`briefrun workflow approve {name}@{latest}`"
        )
    raise NotFoundError(f'workflow "{name}" has no version {number}; its latest is {latest}')


def _find_numbered(session: Session, reference: str) -> VersionRow:
    if "@" not in reference:
        raise InputError(f"say which version, as in {reference}@1")
    return _find(session, reference)


def _unknown(session: Session, name: str) -> NotFoundError:
    names = session.exec(select(VersionRow.workflow).distinct()).all()
    hint = suggest(name, names) or " Add one with `briefrun compile BRIEF`."
    return NotFoundError(f'no workflow "{name}".{hint}')


def _version_in(session: Session, row: VersionRow) -> Version:
    return _version(row, current=_current(session, row.workflow) is row)


def _mark_current(rows: Sequence[VersionRow]) -> list[Version]:
    highest = max(row.promotion or 0 for row in rows)
    return [_version(row, current=row.promotion == highest) for row in rows]


def _version(row: VersionRow | Row[Any], *, current: bool) -> Version:
    return Version.model_validate(
        {
            "name": row.workflow,
            "version": row.number,
            "status": row.status,
            "current": current and not row.is_retired,
            "retired": row.is_retired,
            "origin": row.origin,
            "tools_fingerprint": row.tools_fingerprint,
            "created_at": row.created_at,
            "is_released": row.promotion is not None,
        }
    )
