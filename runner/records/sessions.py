"""The fields of conversations, and of the sessions of `run_agent`."""

import json
from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import delete
from sqlmodel import col, select

from runner.records.database import Database, pages
from runner.records.tables import SessionFieldRow


class SessionRecords:
    def __init__(self, database: Database, session: str) -> None:
        self._database, self._name = database, session
        self._is_own = col(SessionFieldRow.session) == session

    def read(self, fields: Sequence[str]) -> list[str | None]:
        query, found = select(SessionFieldRow).where(self._is_own), dict[str, str]()
        with self._database.reading() as session:
            for some in pages(fields):
                among = col(SessionFieldRow.name).in_([*map(json.dumps, some)])
                found |= {
                    row.name: json.loads(row.value) for row in session.exec(query.where(among))
                }
        return [found.get(json.dumps(field)) for field in fields]

    def change(self, field: str, edit: Callable[[str | None], Mapping[str, str | None]]) -> None:
        """Write what `edit` makes of a field's value. `None` erases a field."""
        with self._database.writing(exclusive=True) as session:
            found = session.get(SessionFieldRow, (self._name, json.dumps(field)))
            for name, text in edit(json.loads(found.value) if found else None).items():
                row = SessionFieldRow(
                    session=self._name, name=json.dumps(name), value=json.dumps(text)
                )
                if text is None:
                    is_it = col(SessionFieldRow.name) == row.name
                    session.exec(delete(SessionFieldRow).where(self._is_own, is_it))
                else:
                    session.merge(row)

    def is_empty(self) -> bool:
        return self._database.first(select(SessionFieldRow.name).where(self._is_own)) is None

    def delete(self) -> None:
        with self._database.writing(exclusive=True) as session:
            session.exec(delete(SessionFieldRow).where(self._is_own))
