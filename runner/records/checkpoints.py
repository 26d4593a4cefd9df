"""The copies of live runs, and the counter that shows whether Redis has lost writes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import delete, literal, update
from sqlmodel import Session, col, select

from runner.records.archive import NewRunRow, add_terms
from runner.records.database import Database, pages
from runner.records.tables import (
    CheckpointFieldRow,
    CheckpointRow,
    RedisRow,
    RunRow,
    SuccessRow,
    TakerRow,
)

_JOURNAL, _WHOLE = "journal:", "*"


class Checkpoint(NamedTuple):
    """The whole of a run, or what has changed in it since the revision `base`."""

    run: str
    revision: int
    fields: Mapping[str, str | None]
    """The header is the field `run`. A field that was erased has `None`."""
    entries: Sequence[str]
    first_entry: int = 0
    base: int | None = None


class CheckpointWriter:
    """One transaction. Only one is open at a time, so the counter gives them an order."""

    def __init__(self, database: Database, session: Session) -> None:
        self._database, self._session = database, session
        self.redis = session.exec(select(RedisRow).with_for_update()).one()

    @property
    def session(self) -> Session:
        return self._session

    def fields(self, run: str, *names: str) -> dict[str, str]:
        """Some fields of a run that has a checkpoint, and perhaps others."""
        field = CheckpointFieldRow
        query = select(field.name, field.value).where(field.run == run)
        rows = self._session.exec(query.where(col(field.name).in_([_WHOLE, *names])))
        return _put_together({name: json.loads(value) for name, value in rows})[0]

    def revisions(self, runs: Sequence[str]) -> dict[str, int]:
        """The revisions of those runs that have a checkpoint."""
        query, found = select(CheckpointRow.run, CheckpointRow.revision), dict[str, int]()
        for some in pages(runs):
            found.update(self._session.exec(query.where(col(CheckpointRow.run).in_(some))).all())
        return found

    def store(self, checkpoints: Sequence[Checkpoint]) -> list[str]:
        """Store those that are newer than what is here. Returns the runs whose base is missing."""
        stored = self.revisions([one.run for one in checkpoints])
        lacking = [one.run for one in checkpoints if stored.get(one.run, 0) < (one.base or 0)]
        new = [
            one for one in checkpoints if (one.base or 0) <= stored.get(one.run, 0) < one.revision
        ]
        self._delete([one.run for one in new if one.base is None and one.run in stored])
        heads = [
            {"run": one.run, "revision": one.revision, "header": json.dumps(one.fields["run"])}
            for one in new
        ]
        self._database.upsert(self._session, CheckpointRow, ["run"], heads)
        self._database.upsert(
            self._session, CheckpointFieldRow, ["run", "name"], [*chain(*map(_field_rows, new))]
        )
        return lacking

    def archive(self, rows: Sequence[NewRunRow], successes: Sequence[SuccessRow]) -> None:
        """Store ended runs in the archive, in place of their checkpoints."""
        stored = self.revisions([row.id for row in rows])
        upsert, session = self._database.upsert, self._session
        upsert(session, RunRow, ["id"], [row.columns() for row in rows], if_higher="revision")
        add_terms(self._database, session, rows)
        upsert(session, SuccessRow, ["scope", "at"], [one.model_dump() for one in successes])
        self._delete([row.id for row in rows if 0 < stored.get(row.id, 0) <= row.revision])

    def add_takers(self, takers: Sequence[Mapping[str, Any]]) -> None:
        """Each has the columns of a `TakerRow`. It may be known already."""
        rows = {(one["event"], one["run"]): one for one in takers}
        self._database.upsert(self._session, TakerRow, ["event", "run"], [*rows.values()])

    def _delete(self, runs: Sequence[str]) -> None:
        for some in pages(runs):
            for table in (CheckpointRow, CheckpointFieldRow):
                self._session.connection().execute(delete(table).where(col(table.run).in_(some)))


class Checkpoints:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def writing(self) -> Iterator[CheckpointWriter]:
        with self._database.writing() as session:
            yield CheckpointWriter(self._database, session)

    def redis(self) -> RedisRow:
        with self._database.reading() as session:
            return session.exec(select(RedisRow)).one()

    def note_worker(self, address: str, now: int) -> None:
        with self._database.writing() as session:
            session.exec(update(RedisRow).values(address=address, worker_seen_at=now))

    def headers(self) -> dict[str, str]:
        with self._database.reading() as session:
            rows = session.exec(select(CheckpointRow.run, CheckpointRow.header))
            return {run: json.loads(header) for run, header in rows}

    def read(self, runs: Sequence[str]) -> list[tuple[dict[str, str], list[str]]]:
        """The fields and the journal of those of a few runs that have a checkpoint."""
        head, field = CheckpointRow, CheckpointFieldRow
        # One statement, so that it sees each run at one revision.
        query = select(field.run, field.name, field.value).where(col(field.run).in_(runs))
        heads: Any = select(head.run, literal("run"), head.header).where(col(head.run).in_(runs))
        found: dict[str, dict[str, Any]] = {}
        with self._database.reading() as session:
            for run, name, value in session.connection().execute(query.union_all(heads)):
                found.setdefault(run, {})[name] = json.loads(value)
        return [*map(_put_together, found.values())]


def _field_rows(checkpoint: Checkpoint) -> list[dict[str, str]]:
    """A whole copy is one row, since most runs get no other."""
    fields: dict[str, Any] = {k: v for k, v in checkpoint.fields.items() if k != "run"}
    if checkpoint.entries:
        fields[f"{_JOURNAL}{checkpoint.first_entry}"] = checkpoint.entries
    rows = fields if checkpoint.base else {_WHOLE: fields}
    return [{"run": checkpoint.run, "name": k, "value": json.dumps(v)} for k, v in rows.items()]


def _put_together(rows: dict[str, Any]) -> tuple[dict[str, str], list[str]]:
    fields = {k: v for k, v in (rows.pop(_WHOLE, {}) | rows).items() if v is not None}
    return fields, _take_journal(fields)


def _take_journal(fields: dict[str, Any]) -> list[str]:
    """The pieces may overlap, if Redis never heard that one of them was stored."""
    starts = sorted(int(name[len(_JOURNAL) :]) for name in fields if name.startswith(_JOURNAL))
    journal: list[str] = []
    for start in starts:
        entries = fields.pop(f"{_JOURNAL}{start}")
        journal[start : start + len(entries)] = entries
    return journal
