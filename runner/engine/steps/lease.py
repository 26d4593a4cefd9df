"""A slot's hold on the step that it has claimed."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from runner.engine.steps.watchdog import Watchdog
from runner.errors import UnreachableError
from runner.state.claims import Claims

FRESH_FOR = 1.0
"""Seconds in which a claim cannot have been rescued, being less than any lease or silence."""
OUTAGE_POLL = 0.2

T = TypeVar("T")


def through_outage(call: Callable[[], T]) -> T:
    """Send a call until Redis answers it. The heartbeat is the one to report the outage."""
    while True:
        try:
            return call()
        except UnreachableError:
            time.sleep(OUTAGE_POLL)


class Lease:
    def __init__(
        self, claims: Claims, token: str, asked_at: float, watchdog: Watchdog | None = None
    ) -> None:
        """`asked_at` is on the wall clock, which unlike the monotonic one runs during a sleep."""
        self._claims, self._token, self._asked_at = claims, token, asked_at
        self._stops: list[threading.Event] = []
        self.watchdog = watchdog
        self.is_lost = False

    def new_stop(self) -> threading.Event:
        """An event for one piece of the attempt's work, which is set if the lease is lost."""
        self._stops.append(stop := threading.Event())
        if self.is_lost:
            stop.set()
        return stop

    def lose(self) -> None:
        self.is_lost = True
        for stop in self._stops:
            stop.set()
        if self.watchdog:
            self.watchdog.alert()

    def stands(self) -> bool:
        """Asked just before a tool is called, in case the process was frozen since the claim."""
        if 0 <= time.time() - self._asked_at < FRESH_FOR:
            return not self.is_lost
        return through_outage(lambda: self._claims.renew(self._token)) and not self.is_lost
