"""Showing that this worker is alive, and rescuing the steps of those that are not.

A worker sends heartbeats, which renew its leases, and holds a subscription, which the kernel closes
when the process dies. So a dead worker is noticed in seconds, and a frozen one when its leases
expire.
"""

import logging
import math
import threading
import time
from collections.abc import Callable

from runner.common.errors import UnreachableError
from runner.common.logs import log_rescue
from runner.execution.calls.permits import Permits
from runner.execution.slots import Slots
from runner.runs.stores import Stores
from runner.state.claims import Claims, HeartbeatReply
from runner.state.worker_registry import SILENCE, WorkerProfile

INTERVAL = 0.5
SHORTEST_PAUSE = 0.01
GRACE = 5.0
"""Seconds that the other workers get to come back, after this one was itself out of touch."""

logger = logging.getLogger("briefrun.worker")


class Contact:
    """Whether a worker has been connected for long enough to declare others dead.

    After Redis restarts or the machine sleeps, every worker has been silent, though none is dead.
    """

    def __init__(self) -> None:
        self._last: float | None = None
        self._broken = False
        self._rescue_from = math.inf

    def broke(self) -> None:
        self._broken = True

    def may_rescue(self, now: float) -> bool:
        """Record a heartbeat at `now`, in seconds on Redis's clock."""
        if self._broken or (self._last is not None and abs(now - self._last) > SILENCE):
            self._rescue_from = now + GRACE
        elif self._last is None:
            self._rescue_from = now + SILENCE
        self._last, self._broken = now, False
        return now >= self._rescue_from


class Heartbeat:
    def __init__(
        self,
        worker: str,
        profile: WorkerProfile,
        stores: Stores,
        claims: Claims,
        permits: Permits,
        on_beat: Callable[[], None],
    ) -> None:
        self._worker, self._profile, self._stores = worker, profile, stores
        self._claims, self._permits, self._on_beat = claims, permits, on_beat
        self._published: WorkerProfile | None = None
        self._contact = Contact()
        self._in_outage = False
        self._stopping = self._resubscribe = False
        self._next_beat = math.inf
        self._schedule = threading.Condition()
        self._beating = threading.Lock()

    def start(self, slots: Slots) -> None:
        for name, loop in (("subscription", self._listen), ("heartbeat", self._keep_beating)):
            threading.Thread(target=loop, args=[slots], name=name, daemon=True).start()

    def stop(self) -> None:
        with self._beating:  # A later beat would register the worker again.
            self._stopping = True

    def publish(self, profile: WorkerProfile) -> None:
        """Have the next heartbeat replace what this worker says about itself."""
        self._profile = profile

    def beat_in(self, seconds: float) -> None:
        """Send the next heartbeat within this time. It wakes the slots for steps that have come
        due.
        """
        with self._schedule:
            self._next_beat = min(self._next_beat, time.monotonic() + max(seconds, SHORTEST_PAUSE))
            self._schedule.notify()

    def _keep_beating(self, slots: Slots) -> None:
        while True:
            with self._schedule:
                self._next_beat = time.monotonic() + INTERVAL
            with self._beating:
                if self._stopping:
                    return
                self._try_beat(slots)
            with self._schedule:
                while (left := self._next_beat - time.monotonic()) > 0:
                    self._schedule.wait(left)

    def _try_beat(self, slots: Slots) -> None:
        try:
            self._on_beat()
            self._act_on(self._beat(slots), slots)
        except UnreachableError as error:
            self._contact.broke()
            if not self._in_outage:
                logger.warning("%s; keeping results until it is back", error)
            self._in_outage = True
        except Exception:
            logger.exception("the heartbeat failed")
        else:
            if self._in_outage:
                logger.info("Redis is back")
            self._in_outage = False

    def _beat(self, slots: Slots) -> HeartbeatReply:
        tokens = slots.working_on()
        idle = 0 if slots.draining else self._profile.slots - len(tokens)
        return self._claims.heartbeat(
            self._worker,
            tokens,
            self._profile.queues,
            idle,
            slots.draining,
            self._permits.held(),
            slots.tokens.issued(),
        )

    def _act_on(self, reply: HeartbeatReply, slots: Slots) -> None:
        for token in reply.lost:
            slots.stop(token)
        for token in reply.finishing:
            slots.finish(token)
        for step in self._claims.disown(reply.disowned):
            log_rescue(step)
        if (profile := self._profile) is not self._published or not reply.known:
            self._stores.worker_registry.advertise(self._worker, profile)
            self._published = profile
        self._resubscribe = not reply.subscribed
        if reply.due_in is not None:
            self.beat_in(reply.due_in / 1000)
        if self._contact.may_rescue(reply.now / 1000) and reply.overdue:
            for step in self._claims.rescue():
                log_rescue(step)

    def _listen(self, slots: Slots) -> None:
        """Stay subscribed. Each message names an attempt that must stop, as after a cancel."""
        while not self._stopping:
            try:
                with self._stores.server.subscription("worker", self._worker) as channel:
                    self._resubscribe = False
                    while not (self._stopping or self._resubscribe):
                        if message := channel.next(timeout=1):
                            word, _, token = message.text.rpartition(" ")
                            (slots.finish if word == "finish" else slots.stop)(token)
            except UnreachableError:
                # Only this connection is sure to notice a restart that falls between two beats.
                self._contact.broke()
                time.sleep(INTERVAL / 2)
