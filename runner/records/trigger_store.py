"""Triggers, and the record of their deliveries."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import delete, tuple_, update
from sqlalchemy.orm import defer
from sqlmodel import Session, col, func, select

from runner.common.errors import NotFoundError, suggest
from runner.records.database import PAGE, Database, pages
from runner.records.tables import DeliveryRow, EventRow, TriggerRow, WebhookIdRow

MOST_REPEATS = 1000
"""Repeats are counted only so far, so that a flood of them writes nothing."""

QUEUED = ("new", "waiting")
"""The states of the deliveries whose runs are not yet being started."""
_STATES = (*QUEUED, "starting", "started", "sent", "skipped", "failed")

_SOONEST = select(
    select(func.min(DeliveryRow.due_at)).scalar_subquery(), select(TriggerRow.name).exists()
)


def event_source(event: str) -> str:
    return f"event {event}"


def ending_source(workflow: str) -> str:
    return f"end {workflow}"


def outcome_of(delivery: DeliveryRow) -> str:
    return "queued" if delivery.state in (*QUEUED, "starting") else delivery.state


class TriggerTables:
    """The triggers within one transaction. Changes to the rows that it returns are saved."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def find(self, name: str) -> TriggerRow | None:
        return self.session.get(TriggerRow, name) if name.isprintable() else None

    def get(self, name: str) -> TriggerRow:
        if row := self.find(name):
            return row
        hint = suggest(name, self.session.exec(select(TriggerRow.name).limit(2000)))
        raise NotFoundError(f"no trigger {name!r}.{hint or ' `briefrun trigger list` has them.'}")

    def all(self, most: int | None = None, after: str = "") -> Sequence[TriggerRow]:
        query = select(TriggerRow).where(TriggerRow.name > after).order_by(TriggerRow.name)
        return self.session.exec(query.limit(most)).all()

    def listening_to(self, sources: Collection[str]) -> list[TriggerRow]:
        query = select(TriggerRow).order_by(TriggerRow.name)
        return [
            row
            for some in pages(list(sources))
            for row in self.session.exec(query.where(col(TriggerRow.source).in_(some)))
        ]

    def deliver(
        self, trigger: TriggerRow, cause: str, scope: str, at: int, hops: int
    ) -> DeliveryRow:
        """Record that something has happened. `hops` is how many triggers had led to it."""
        row = DeliveryRow(
            trigger=trigger.name,
            cause=cause,
            at=at,
            hops=hops + 1,
            due_at=at,
            spec=trigger.spec,
            scope=scope,
        )
        if trigger.paused:
            row.close("skipped", "paused")
        self.session.add(row)
        return row

    def delivery(self, number: int) -> DeliveryRow | None:
        return self.session.get(DeliveryRow, number)

    def delivery_of(self, trigger: str, cause: str) -> DeliveryRow | None:
        query = _deliveries_of(trigger).where(DeliveryRow.cause == cause)
        found: DeliveryRow | None = self.session.exec(_newest_first(query).limit(1)).first()
        return found

    def count_repeat(self, trigger: str, cause: str) -> None:
        if (row := self.delivery_of(trigger, cause)) and row.repeats < MOST_REPEATS:
            row.repeats += 1

    def triggers_due(self, now: int, most: int) -> list[str]:
        """Those with a due delivery, unless a worker is starting their runs."""
        trigger, held_until = col(DeliveryRow.trigger), col(DeliveryRow.held_until)
        holds = select(trigger, func.max(held_until)).where(held_until > 0).group_by(trigger)
        held = dict(self.session.exec(holds).all())
        # A trigger that was removed may have left runs to start.
        abandoned = [name for name, until in held.items() if (until or 0) <= now]
        first = select(func.min(DeliveryRow.due_at)).where(trigger == TriggerRow.name)
        due_at = first.scalar_subquery()
        query = select(TriggerRow.name).where(due_at <= now, col(TriggerRow.name).not_in(held))
        return [*abandoned, *self.session.exec(query.order_by(due_at).limit(most))][:most]

    def due(self, now: int, most: int) -> list[DeliveryRow]:
        """Each trigger's in order. Each gets an equal share, so no backlog holds up the others."""
        names, due_at = self.triggers_due(now, most), col(DeliveryRow.due_at)
        queries = (
            _deliveries_of(name).where(due_at <= now).order_by(due_at, DeliveryRow.number)
            for name in names
        )
        return [row for one in queries for row in self.session.exec(one.limit(most // len(names)))]

    def debouncing(self, trigger: str, key: str, at: int) -> DeliveryRow | None:
        """The delivery with that key whose debounce had not ended at a time."""
        query = _deliveries_of(trigger).where(
            DeliveryRow.debounce_key == key,
            col(DeliveryRow.due_at) > at,
            DeliveryRow.state == "waiting",
        )
        found: DeliveryRow | None = self.session.exec(query.limit(1)).first()
        return found

    def skip_queued(self, trigger: str, reason: str) -> None:
        """Those whose runs are being started go on."""
        queued = col(DeliveryRow.trigger) == trigger, col(DeliveryRow.state).in_(QUEUED)
        skipped = {"state": "skipped", "reason": reason, "due_at": None}
        self.session.exec(update(DeliveryRow).where(*queued).values(skipped))

    def queue_again(
        self, trigger: TriggerRow, now: int, numbers: Sequence[int], reason: str | None
    ) -> list[int]:
        """Queue the deliveries with these numbers or that reason, or else those that failed."""
        chosen: Any = col(DeliveryRow.state) == "failed"
        if numbers or reason:
            chosen = (
                col(DeliveryRow.number).in_(numbers) if numbers else DeliveryRow.reason == reason
            )
        cleared = dict.fromkeys(("reason", "detail", "debounce_key", "debounced_since"))
        statement = (
            update(DeliveryRow)
            .where(col(DeliveryRow.trigger) == trigger.name, chosen)
            .values(state="new", due_at=now, spec=trigger.spec, **cleared)
        )
        return sorted(self.session.scalars(statement.returning(col(DeliveryRow.number))))

    def latest(
        self, trigger: str | None, most: int, states: Sequence[str] = (), before: int | None = None
    ) -> Sequence[DeliveryRow]:
        """Newest first."""
        query = select(DeliveryRow) if trigger is None else _deliveries_of(trigger)
        query = query.where(col(DeliveryRow.state).in_(states)) if states else query
        query = query if before is None else query.where(DeliveryRow.number < before)
        found: Sequence[DeliveryRow] = self.session.exec(_newest_first(query).limit(most)).all()
        return found

    def count(self, trigger: str, states: Sequence[str]) -> int:
        chosen = col(DeliveryRow.trigger) == trigger, col(DeliveryRow.state).in_(states)
        return self.session.exec(select(func.count()).where(*chosen)).one()

    def queue_marks(self, trigger: str) -> list[str]:
        """They stay the same while its queue is worked off, and change when that is added to."""
        last = select(func.max(DeliveryRow.number)).where(
            DeliveryRow.trigger == trigger, col(DeliveryRow.due_at).is_not(None)
        )
        return [str(number) for number in self.session.exec(last) if number]

    def of_events(self, events: Sequence[EventRow]) -> dict[int, list[DeliveryRow]]:
        """The deliveries of each event, by its number. Their triggers may have changed since."""
        found = defaultdict(list)
        scope: Any = DeliveryRow.scope
        for some in pages(events):
            numbers = {(event.name, event.id, event.at): event.number for event in some}
            query = select(DeliveryRow).where(
                col(DeliveryRow.state).in_(_STATES),  # This lets the index of times be used.
                col(DeliveryRow.at).in_({event.at for event in some}),
                col(DeliveryRow.cause).in_({event.id for event in some}),
            )
            for row in self.session.exec(query.options(defer(scope)).order_by(DeliveryRow.trigger)):
                if number := numbers.get((json.loads(row.spec).get("event"), row.cause, row.at)):
                    found[number].append(row)
        return found

    def failures(self, since: int = 0) -> dict[str, int]:
        """How many failed deliveries each trigger has, if it has any."""
        failed = col(DeliveryRow.state) == "failed", col(DeliveryRow.at) >= since
        query = select(DeliveryRow.trigger, func.count()).where(*failed)
        return dict(self.session.exec(query.group_by(DeliveryRow.trigger)).all())

    def knows_webhook(self, trigger: str, id: str) -> bool:
        return self.session.get(WebhookIdRow, (trigger, id)) is not None


def _deliveries_of(trigger: str) -> Any:
    return select(DeliveryRow).where(DeliveryRow.trigger == trigger)


def _newest_first(query: Any) -> Any:
    return query.order_by(col(DeliveryRow.number).desc())


class TriggerRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def reading(self) -> Iterator[TriggerTables]:
        with self._database.reading() as session:
            yield TriggerTables(session)

    @contextmanager
    def editing(self) -> Iterator[TriggerTables]:
        """A transaction that excludes all other editors, and the senders of events."""
        with self._database.writing(exclusive=True) as session:
            yield TriggerTables(session)

    def soonest(self) -> tuple[int | None, bool]:
        """When the first delivery is due, and whether there is any trigger."""
        found: Any = self._database.first(_SOONEST)
        return found[0], bool(found[1])

    def follow(self, workflow: str) -> bool:
        """Whether any trigger fires on the endings of a workflow's runs."""
        with self.reading() as tables:
            return bool(tables.listening_to([ending_source(workflow)]))

    def prune(self, before: int, states: Sequence[str]) -> bool:
        """Delete some deliveries that came before a time. True if there were any."""
        is_old = col(DeliveryRow.state).in_(states), col(DeliveryRow.at) < before
        return self._delete_some(DeliveryRow, [DeliveryRow.number], is_old)

    def prune_webhook_ids(self, now: int) -> bool:
        key = [WebhookIdRow.trigger, WebhookIdRow.id]
        return self._delete_some(WebhookIdRow, key, [col(WebhookIdRow.expires_at) < now])

    def _delete_some(self, table: Any, key: list[Any], conditions: Sequence[Any]) -> bool:
        some = select(*key).where(*conditions).limit(PAGE)
        if not self._database.first(some):
            return False
        with self._database.writing(exclusive=True) as session:
            session.exec(delete(table).where(tuple_(*key).in_(some)))
        return True
