"""Sending events, and listing them.

An event is stored in SQL, and then announced in Redis, which wakes the steps that wait for it. If
the sender dies in between, or Redis loses the announcement, `announce_pending` makes up for that.
"""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlmodel import Session

from runner.common.errors import InputError, UnreachableError
from runner.common.masking import mask_marks
from runner.common.references import decode
from runner.common.settings import Limits
from runner.records.database import PAGE
from runner.records.event_store import add_event
from runner.records.tables import DeliveryRow, EventRow, TakerRow
from runner.records.trigger_store import TriggerTables, outcome_of
from runner.runs.hops import hops_of_caller
from runner.runs.stores import Stores
from runner.runs.trigger_causes import deliver_event
from runner.state.run_views import InboxEvent, Reached, Taker, moment
from runner.state.topics import announce, topic_of
from runner.workflow import encode_value
from runner.workflow.names import check_event_name, key_text

MOST_LISTED = 1000
KEPT_LONGER = 60_000
"""Milliseconds for which an event outlives its time, so that a step that it woke still finds it."""


class Inbox:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def send(self, event: str, key: object, data: Any, id: object) -> InboxEvent:
        stores = self._stores
        new = new_event(event, key, data, id, stores.settings)
        new.at, new.hops = stores.monitor.now(), hops_of_caller(stores)
        stores.bind_database()
        with stores.database.writing(exclusive=True) as session:
            stored = store_event(session, new)
        self.try_to_announce([stored])
        return _view(stored, [], []).model_copy(update={"is_repeat": stored is not new})

    def try_to_announce(self, events: Sequence[EventRow]) -> None:
        with suppress(UnreachableError):  # They are stored, and a worker will announce them.
            self._announce(events)

    def announce_pending(self) -> bool:
        """True if there may be more.

        An event counts as announced once a second announcement wakes nobody, after SQL has the
        runs that the first one woke. From then on, a loss of Redis is noticed and wakes them all.
        """
        if not (events := self._stores.inbox.unannounced()):
            return False
        self._announce(events)
        self._stores.checkpointer.save()
        if not self._announce(events):
            self._stores.inbox.mark_announced([event.number for event in events])
        return len(events) >= PAGE

    def prune(self) -> bool:
        """True if there may be more."""
        keep = round(self._stores.settings.keep_events * 1000) + KEPT_LONGER
        return self._stores.inbox.prune(self._stores.monitor.now() - keep)

    def newest_first(
        self, event: str | None, key: object, limit: int, before: int | None
    ) -> list[InboxEvent]:
        if not 1 <= limit <= MOST_LISTED + 1:
            raise InputError(f"the limit must be from 1 to {MOST_LISTED:,}, not {limit}")
        name, text = event and _name(event), None if key is None else _key("key", key)
        self._stores.bind_database()
        self._stores.checkpointer.save_all()  # A taker is recorded with its run's checkpoint.
        rows = self._stores.inbox.newest_first(name, text, before, limit)
        takers = self._stores.inbox.takers([row.number for row in rows])
        with self._stores.triggers.reading() as tables:
            deliveries = tables.of_events(rows)
        return [
            _view(row, takers.get(row.number, []), deliveries.get(row.number, [])) for row in rows
        ]

    def _announce(self, events: Sequence[EventRow]) -> int:
        listed = [(topic_of(event.name, event.key), event.number) for event in events if event.key]
        return announce(self._stores.server, listed)


def new_event(event: str, key: object, data: Any, id: object, limits: Limits) -> EventRow:
    """The row of an event, once it is checked. It has yet to be given its time."""
    return EventRow(
        name=_name(event),
        key=None if key is None else _key("key", key),
        id=secrets.token_hex(10) if id is None else _key("id", id),
        data=encode_value(data, limits, "the event's data"),
        at=0,
    )


def store_event(session: Session, new: EventRow) -> EventRow:
    """Store an event with its deliveries, in an exclusive transaction; or return its original."""
    stored = add_event(session, new)
    deliver_event(TriggerTables(session), stored, is_repeat=stored is not new)
    return stored


def _name(event: str) -> str:
    try:
        return check_event_name(event if isinstance(event, str) else "")
    except ValueError as error:
        raise InputError(f"an event's name {error}") from None


def _key(what: str, value: object) -> str:
    try:
        return key_text(value)
    except ValueError as error:
        raise InputError(f"an event's {what} {error}") from None


def _view(
    row: EventRow, takers: Sequence[TakerRow], deliveries: Sequence[DeliveryRow]
) -> InboxEvent:
    return InboxEvent(
        number=row.number,
        event=row.name,
        key=row.key,
        id=row.id,
        data=decode(mask_marks(row.data)),
        at=moment(row.at),
        taken_by=[Taker(run=one.run, step=one.step) for one in takers],
        delivered_to=[
            Reached(outcome=outcome_of(one), **one.model_dump(include={"trigger", "reason", "run"}))
            for one in deliveries
        ],
    )
