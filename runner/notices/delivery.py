"""From the news of runs to notices in SQL, and from there to their receivers, at least once."""

import json
import logging
import random
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import takewhile

from runner.common.errors import BriefrunError
from runner.common.masking import Secrets
from runner.notices.notice import about_run
from runner.notices.senders import ReceiverDown, send
from runner.records import outbox
from runner.records.schedule_store import ScheduleTables
from runner.records.tables import NoticeRow
from runner.runs.stores import Stores
from runner.state.run_monitor import News
from runner.state.snapshot import schedule_scope
from runner.workflow import Notify, render
from runner.workflow.scope import SecretNames

AT_A_TIME = 8
"""Targets. Each is sent its notices one after another."""
HOLD = 60
"""Seconds after which another worker takes a notice whose sender has not reported."""
LONGEST_PAUSE = 600
GIVE_UP_AFTER = 7 * 86400

logger = logging.getLogger("briefrun.worker")


class NoticeDelivery:
    def __init__(self, stores: Stores, secrets: Secrets) -> None:
        self._stores, self._secrets = stores, secrets
        self._pool = ThreadPoolExecutor(AT_A_TIME, "notice")
        self._at_hand: dict[str, tuple[int, float]] = {}
        self._sending: dict[str, Future[None]] = {}

    @property
    def is_sending(self) -> bool:
        return bool(self._sending)

    def close(self) -> None:
        self._pool.shutdown()

    def do_round(self) -> bool:
        """True if there may be more to do. It does not wait for any receiver."""
        has_heard = self._hear()
        self._sending = {to: sent for to, sent in self._sending.items() if not sent.done()}
        for id, (attempts, since) in list(self._at_hand.items()):
            if time.monotonic() - since > HOLD / 3:  # A mail server may take ten minutes.
                self._stores.outbox.hold(id, attempts, self._stores.monitor.now() + HOLD * 1000)
        if len(self._sending) >= AT_A_TIME or not self._stores.outbox.has_pending():
            return has_heard
        now, room = self._stores.monitor.now(), AT_A_TIME - len(self._sending)
        taken = self._stores.outbox.take(now, room, HOLD * 1000, [*self._sending])
        for rows in taken:
            self._sending[rows[0].target] = self._pool.submit(self._deliver, rows)
        return has_heard or bool(taken)

    def _hear(self) -> bool:
        """News leaves Redis only once SQL has its notices, and hearing it twice adds none."""
        if not (news := self._stores.monitor.news()):
            return False
        self._stores.pair()
        self._stores.monitor.announce()
        with self._stores.schedules.editing() as tables:
            for one in news.values():
                outbox.post(tables.session, list(self._notices(one, tables)))
        self._stores.monitor.dismiss(list(news))
        return True

    def _notices(self, news: News, tables: ScheduleTables) -> Iterator[NoticeRow]:
        notify = list(self._stores.versions.workflow(news.workflow, news.version).notify)
        if news.schedule and (schedule := tables.find(news.schedule)):
            notify += map(Notify.model_validate, json.loads(schedule.spec).get("notify", ()))
        events = [{"done": "success", "failed": "failure"}.get(news.kind, news.kind)]
        if notify and news.kind in ("done", "failed"):
            scope = schedule_scope(news.workflow, news.schedule)
            if outbox.note_outcome(tables.session, scope, news.at, failed=news.kind == "failed"):
                events.append("recovery")
        for event in events:
            yield from about_run(event, news).addressed(
                notify, [news.run, news.revision, news.step, news.asker, news.at]
            )

    def _deliver(self, rows: list[NoticeRow]) -> None:
        """With a slow receiver, the last of them are left for their hold to run out."""
        until = time.monotonic() + HOLD / 2
        try:
            for row in takewhile(lambda _: time.monotonic() < until, rows):
                self._at_hand[row.id] = row.attempts, time.monotonic()
                try:
                    error, is_down = self._attempt(row)
                finally:
                    del self._at_hand[row.id]
                again_at = self._next_attempt(row) if error else None
                self._stores.outbox.settle(row.id, error, again_at)
                if error and is_down and again_at:
                    self._stores.outbox.put_off(row.target, error, again_at)
                    return
        except Exception as fault:  # Their hold runs out, and they are taken again.
            logger.warning(
                "notices are held up: %s", fault, exc_info=not isinstance(fault, BriefrunError)
            )

    def _attempt(self, row: NoticeRow) -> tuple[str | None, bool]:
        """What went wrong, if anything, and whether the receiver was out of reach."""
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
        pause = min(2 ** min(row.attempts, 20), LONGEST_PAUSE) * random.uniform(1, 1.1)
        return now + int(pause * 1000)
