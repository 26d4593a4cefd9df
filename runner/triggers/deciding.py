"""Deciding what becomes of deliveries, within one exclusive transaction. It needs no Redis."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from runner.common.errors import NotFoundError, UnreachableError
from runner.common.masking import Secrets
from runner.common.settings import Settings
from runner.common.text import storable
from runner.common.wording import shorten
from runner.notices.notice import delivery_notice
from runner.records import outbox
from runner.records.tables import DeliveryRow, EventRow
from runner.records.trigger_store import TriggerTables
from runner.records.versions import find_version, workflow_in
from runner.runs.inbox import store_event
from runner.triggers.mapping import DeliveryFault, DeliveryMapping
from runner.triggers.trigger_spec import TriggerSpec

NOTICE_INTERVAL = 3_600_000
"""A trigger that keeps failing for one reason sends one notice in each such period."""
LONGEST_DETAIL = 2000

logger = logging.getLogger("briefrun.triggers")


@contextmanager
def containing_bugs() -> Iterator[None]:
    """Otherwise one delivery that meets a bug would hold up all those after it."""
    try:
        yield
    except (DeliveryFault, UnreachableError, SQLAlchemyError):
        raise
    except Exception as error:
        logger.exception("a delivery met a fault in Briefrun")
        raise DeliveryFault("internal", f"{type(error).__name__}: {error}") from None


class Decider:
    def __init__(self, tables: TriggerTables, secrets: Secrets, limits: Settings, now: int) -> None:
        self._tables, self._secrets, self._limits, self._now = tables, secrets, limits, now
        self.sent: list[EventRow] = []
        """The events to announce once the transaction is committed."""

    def advance(self, row: DeliveryRow) -> bool:
        """Take a due delivery as far as SQL alone can. True if its run is to be started now."""
        if row.state not in ("new", "waiting"):
            return row.state == "starting"
        try:
            with containing_bugs():
                mapping = DeliveryMapping(row, self._secrets, self._limits)
                if row.state == "new" and not self._accept(row, mapping):
                    return False
                if mapping.spec.send:
                    self._send(row, mapping.event(self._now))
        except DeliveryFault as fault:
            self.fail(row, fault)
        return row.state == "waiting"

    def fail(self, row: DeliveryRow, fault: DeliveryFault) -> None:
        detail = storable(self._secrets.mask(str(fault)), LONGEST_DETAIL).replace("\0", "")
        row.close("failed", fault.reason, detail)
        logger.error("trigger %s: delivery %d failed: %s", row.trigger, row.number, detail)
        with suppress(NotFoundError, ValueError):  # It may have failed for lack of its workflow.
            if reference := TriggerSpec.from_json(row.spec).workflow:
                session = self._tables.session
                workflow = workflow_in(session, find_version(session, reference))
                cause = [row.trigger, row.reason, self._now // NOTICE_INTERVAL]
                notice = delivery_notice(row, workflow.name, self._now)
                outbox.post(session, notice.outbox_rows(workflow.notify, cause))

    def _accept(self, row: DeliveryRow, mapping: DeliveryMapping) -> bool:
        """Whether a new delivery is to go on at once."""
        if not mapping.is_wanted():
            row.close("skipped", "condition", f"{shorten(str(mapping.spec.when), 200)} is false")
            return False
        if row.hops > self._limits.max_hops:
            raise DeliveryFault(
                "loop",
                f"{row.hops - 1} triggers in a row have led to this one, which looks like a loop. "
                "If it is none, raise BRIEFRUN_MAX_HOPS",
            )
        if mapping.spec.debounce:
            self._debounce(row, mapping)
            return False
        row.state = "waiting"
        return True

    def _debounce(self, row: DeliveryRow, mapping: DeliveryMapping) -> None:
        """It goes by when deliveries came, so it decides the same however late a worker looks."""
        key, came, spec = mapping.debounce_key(), row.due_at or row.at, mapping.spec
        rival = self._tables.debouncing(row.trigger, key, came)
        if rival and rival.number > row.number:  # This one was retried.
            _replace(row, by=rival)
            return
        since = (rival and rival.debounced_since) or came
        row.state, row.debounce_key, row.debounced_since = "waiting", key, since
        ends = came + (spec.debounce or 0) * 1000, since + spec.longest_debounce * 1000
        row.due_at = round(min(ends))
        if rival:
            _replace(rival, by=row)

    def _send(self, row: DeliveryRow, event: EventRow) -> None:
        self.sent.append(store_event(self._tables.session, event))
        about = f" with the key {event.key}" if event.key else ""
        row.close("sent", detail=f"the event {event.name}{about}")


def _replace(row: DeliveryRow, by: DeliveryRow) -> None:
    row.close("skipped", "debounced", f"delivery {by.number} took its place")
