"""Delivering notices at least once.

What happens to a run is first queued in Redis as a cause. A worker turns each cause into
notices in the SQL outbox, and sends them from there, retrying with back-off.
"""

import json
import logging
import random
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import takewhile

from runner.common.errors import BriefrunError
from runner.common.masking import Secrets
from runner.notices.notice import run_notice
from runner.notices.senders import ReceiverDown, send
from runner.records import outbox
from runner.records.schedule_store import ScheduleTables
from runner.records.tables import NoticeRow
from runner.runs.stores import Stores
from runner.state.run_monitor import NoticeCause
from runner.state.snapshot import schedule_scope
from runner.workflow import Notify, render
from runner.workflow.scope import SecretNames

PARALLEL_TARGETS = 8
"""How many targets are served in parallel. Each target gets its notices one after another."""
LEASE = 60
"""Seconds that a worker has for a notice before another worker may take it over."""
LONGEST_BACK_OFF = 600
GIVE_UP_AFTER = 7 * 86400

logger = logging.getLogger("briefrun.worker")


class NoticeDelivery:
    def __init__(self, stores: Stores, secrets: Secrets) -> None:
        self._stores, self._secrets = stores, secrets
        self._pool = ThreadPoolExecutor(PARALLEL_TARGETS, "notice")
        self._in_flight: dict[str, tuple[int, float]] = {}
        self._sending: dict[str, Future[None]] = {}

    @property
    def is_sending(self) -> bool:
        return bool(self._sending)

    def close(self) -> None:
        self._pool.shutdown()

    def do_round(self) -> bool:
        """Start what is due without waiting for any receiver. True if there may be more to do."""
        has_posted = self._post_new_notices()
        self._sending = {to: sent for to, sent in self._sending.items() if not sent.done()}
        for id, (attempts, since) in list(self._in_flight.items()):
            # Renewed, since a mail server may take ten minutes.
            if time.monotonic() - since > LEASE / 3:
                self._stores.outbox.renew_lease(
                    id, attempts, self._stores.monitor.now() + LEASE * 1000
                )
        if len(self._sending) >= PARALLEL_TARGETS or not self._stores.outbox.has_pending():
            return has_posted
        now, free = self._stores.monitor.now(), PARALLEL_TARGETS - len(self._sending)
        taken = self._stores.outbox.take(now, free, LEASE * 1000, [*self._sending])
        for rows in taken:
            self._sending[rows[0].target] = self._pool.submit(self._deliver, rows)
        return has_posted or bool(taken)

    def _post_new_notices(self) -> bool:
        """Turn queued causes into notices.

        A cause leaves Redis only after SQL has its notices. Handling it twice adds no duplicates.
        """
        if not (causes := self._stores.monitor.notice_causes()):
            return False
        self._stores.bind_database()
        self._stores.monitor.mark_sql_needed()
        with self._stores.schedules.editing() as tables:
            for one in causes.values():
                outbox.post(tables.session, list(self._notices(one, tables)))
        self._stores.monitor.dismiss(list(causes))
        return True

    def _notices(self, cause: NoticeCause, tables: ScheduleTables) -> Iterator[NoticeRow]:
        notify = list(self._stores.versions.workflow(cause.workflow, cause.version).notify)
        if cause.schedule and (schedule := tables.find(cause.schedule)):
            notify += map(Notify.model_validate, json.loads(schedule.spec).get("notify", ()))
        occasions = [{"done": "success", "failed": "failure"}.get(cause.kind, cause.kind)]
        if notify and cause.kind in ("done", "failed"):
            scope = schedule_scope(cause.workflow, cause.schedule)
            if outbox.record_outcome(
                tables.session, scope, cause.at, failed=cause.kind == "failed"
            ):
                occasions.append("recovery")
        dashboard = self._stores.settings.public_url
        for occasion in occasions:
            yield from run_notice(occasion, cause, dashboard).outbox_rows(
                notify, [cause.run, cause.revision, cause.step, cause.asker, cause.at]
            )

    def _deliver(self, rows: list[NoticeRow]) -> None:
        """Send one target's notices. If it is slow, the rest wait until their lease expires."""
        until = time.monotonic() + LEASE / 2
        try:
            for row in takewhile(lambda _: time.monotonic() < until, rows):
                self._in_flight[row.id] = row.attempts, time.monotonic()
                try:
                    error, is_down = self._attempt(row)
                finally:
                    del self._in_flight[row.id]
                again_at = self._next_attempt(row) if error else None
                self._stores.outbox.record_attempt(row.id, error, again_at)
                if error and is_down and again_at:
                    self._stores.outbox.postpone(row.target, error, again_at)
                    return
        except Exception as problem:  # Their lease expires, and they are taken again.
            logger.warning(
                "notices are held up: %s", problem, exc_info=not isinstance(problem, BriefrunError)
            )

    def _attempt(self, row: NoticeRow) -> tuple[str | None, bool]:
        """Return the error, if any, and whether the receiver was unreachable."""
        try:
            self._secrets.refresh()
            target = render(row.target, {"secrets": SecretNames(self._secrets.get)})
            send(row, str(target), self._stores.settings)
        except Exception as error:
            cause = self._secrets.mask(str(error))[:500].replace("\0", "")
            if cause != row.error:
                logger.warning("a notice by %s is not delivered yet: %s", row.channel, cause)
            return cause or type(error).__name__, isinstance(error, ReceiverDown)
        return None, False

    def _next_attempt(self, row: NoticeRow) -> int | None:
        now = self._stores.monitor.now()
        if now - row.at > GIVE_UP_AFTER * 1000 and row.attempts >= 10:
            return None
        back_off = min(2 ** min(row.attempts, 20), LONGEST_BACK_OFF) * random.uniform(1, 1.1)
        return now + int(back_off * 1000)
