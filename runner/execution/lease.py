"""A slot's lease on the step that it has claimed, and the signals to stop work on it."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from runner.common.errors import UnreachableError
from runner.execution.calls.watchdog import Watchdog
from runner.state.claims import Claims

FRESH_FOR = 1.0
"""Seconds for which a claim is trusted unchecked. No worker takes over a step that soon."""
OUTAGE_POLL = 0.2

T = TypeVar("T")


def retry_until_reachable(call: Callable[[], T]) -> T:
    """Repeat a call until Redis answers it. The heartbeat reports the outage."""
    while True:
        try:
            return call()
        except UnreachableError:
            time.sleep(OUTAGE_POLL)


class Lease:
    def __init__(
        self, claims: Claims, token: str, asked_at: float, watchdog: Watchdog | None = None
    ) -> None:
        """`asked_at` is wall-clock time, which keeps running while the machine is suspended."""
        self._claims, self.token, self._asked_at = claims, token, asked_at
        self._stops: dict[threading.Event, bool] = {}
        self.watchdog = watchdog
        self.received_at = time.monotonic()
        self.is_lost = False
        self.is_abandoned = False
        """Its slot has gone on, and left its call to end by itself."""
        self.has_allowed_a_call = False
        self.is_winding_down = False
        """Its step was cancelled or skipped, and a clean-up waits for its call to end."""

    def new_stop(self, *, only_if_lost: bool = False) -> threading.Event:
        """An event that is set when the lease is lost and, by default, when it winds down."""
        self._stops[stop := threading.Event()] = only_if_lost
        self._signal()
        return stop

    def lose(self) -> None:
        self.is_lost = True
        self._signal()

    def wind_down(self) -> None:
        self.is_winding_down = True
        self._signal()

    def is_awaited(self) -> bool:
        return self.is_winding_down and not self.is_lost

    def is_valid(self) -> bool:
        """Check it just before a tool is called, in case the process was frozen since the claim."""
        is_fresh = 0 <= time.time() - self._asked_at < FRESH_FOR
        has_lease = is_fresh or retry_until_reachable(lambda: self._claims.renew(self.token))
        is_valid = has_lease and not (self.is_lost or self.is_winding_down)
        self.has_allowed_a_call |= is_valid
        return is_valid

    def _signal(self) -> None:
        if not (self.is_lost or self.is_winding_down):
            return
        for stop, only_if_lost in list(self._stops.items()):
            if self.is_lost or not only_if_lost:
                stop.set()
        if self.watchdog:
            self.watchdog.alert(self)
