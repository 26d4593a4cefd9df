"""The events that were sent from outside, and who took each."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, bindparam, delete, update
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from runner.records.database import PAGE, Database, pages
from runner.records.tables import EventRow, TakerRow

_NEXT = (
    select(EventRow.number, EventRow.data)
    .where(EventRow.name == bindparam("name"), EventRow.key == bindparam("key"))
    .where(col(EventRow.number) > bindparam("after"))
    .where(col(EventRow.at).between(bindparam("since"), bindparam("until")))
    .order_by(col(EventRow.number))
    .limit(1)
)
_UNANNOUNCED = select(EventRow.number).where(col(EventRow.is_announced).is_(False)).limit(1)


def add_event(session: Session, event: EventRow) -> EventRow:
    """Returns the earlier event if its id is known. The transaction must be exclusive.

    Otherwise an event could become visible after one with a higher number, and be passed over.
    """
    same = select(EventRow).where(EventRow.name == event.name, EventRow.id == event.id)
    if earlier := session.exec(same).first():
        return earlier
    session.add(event)
    session.flush()
    return event


class InboxRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def next_after(
        self, name: str, key: str, after: int, since: int, until: float | None
    ) -> Row[Any] | None:
        """The number and the data of the first event after a number, within a period."""
        period = {"since": since, "until": int(until or 2**62)}
        return self._database.first(_NEXT, name=name, key=key, after=after, **period)

    def data_of(self, number: int) -> str | None:
        with self._database.reading() as session:
            return session.exec(select(EventRow.data).where(EventRow.number == number)).first()

    def unannounced(self) -> Sequence[EventRow]:
        """Some of them, without their data. It is cheap if there are none."""
        if not self._database.first(_UNANNOUNCED):
            return []
        data: Any = EventRow.data
        query = select(EventRow).options(defer(data)).where(col(EventRow.is_announced).is_(False))
        with self._database.reading() as session:
            return session.exec(query.order_by(col(EventRow.at)).limit(PAGE)).all()

    def mark_announced(self, numbers: Sequence[int]) -> None:
        with self._database.writing() as session:
            among = col(EventRow.number).in_(numbers)
            session.exec(update(EventRow).where(among).values(is_announced=True))

    def newest_first(
        self, name: str | None, key: str | None, before: int | None, most: int
    ) -> Sequence[EventRow]:
        wanted = {column: text for column, text in (("name", name), ("key", key)) if text}
        query = select(EventRow).filter_by(**wanted).order_by(col(EventRow.number).desc())
        query = query if before is None else query.where(EventRow.number < before)
        with self._database.reading() as session:
            return session.exec(query.limit(most)).all()

    def takers(self, numbers: Sequence[int]) -> dict[int, list[TakerRow]]:
        found = defaultdict(list)
        with self._database.reading() as session:
            for some in pages(numbers):
                query = select(TakerRow).where(col(TakerRow.event).in_(some))
                for taker in session.exec(query.order_by(TakerRow.run)):
                    found[taker.event].append(taker)
        return found

    def prune(self, before: int) -> bool:
        """Delete some events that came before a time. True if there were any."""
        is_old = col(EventRow.is_announced).is_(True), col(EventRow.at) < before
        with self._database.reading() as session:
            numbers = session.exec(select(EventRow.number).where(*is_old).limit(PAGE)).all()
        if numbers:
            with self._database.writing() as session:
                session.exec(delete(TakerRow).where(col(TakerRow.event).in_(numbers)))
                session.exec(delete(EventRow).where(col(EventRow.number).in_(numbers)))
        return bool(numbers)
