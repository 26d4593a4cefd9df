"""What a tool logs and reports as its progress, sent to Redis while it runs."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from runner.common.errors import UnreachableError
from runner.common.text import storable
from runner.common.url_credentials import mask_credentials
from runner.state.claimed import Claim
from runner.state.claims import Claims

LONGEST_LINE = 2000
INTERVAL = 0.2
"""Seconds between two writes. An attempt that is shorter sends all with its commit."""
LINES_AT_ONCE_AFTER_CRASH = 200

logger = logging.getLogger("briefrun.tools")


class ToolLog:
    """A write is made by the tool's own thread if one is due, since its process may be about to
    die. Otherwise a timer makes it.
    """

    def __init__(
        self, claim: Claim, claims: Callable[[], Claims], mask: Callable[[str], str]
    ) -> None:
        self._log, self._source = claim.log, claim.log_source
        self._claims, self._mask = claims, mask
        self._process = os.getpid()
        self._due = time.monotonic() + INTERVAL
        self._at_once = LINES_AT_ONCE_AFTER_CRASH if claim.todo.crashes else 0
        self._has_timer = self._is_unreachable = False

    def log(self, message: str) -> None:
        """For `ctx.log`, whose lines also go to the worker's own log."""
        line = self._cleaned(message)
        logger.info("%s/%s: %s", self._source.run, self._source.step, line)
        self._add("info", line)

    def record(self, level: str, message: str) -> None:
        """For a record of `logging`, which has its own way to the worker's log."""
        self._add(level, self._cleaned(message))

    def progress(self, done: float, total: float | None) -> None:
        if self._is_open():
            self._log.progress = {"done": done} if total is None else {"done": done, "total": total}
            self._send_soon()

    def _cleaned(self, message: str) -> str:
        return storable(mask_credentials(self._mask(message)), LONGEST_LINE)

    def _add(self, level: str, line: str) -> None:
        if self._is_open():
            self._log.add(level, line)
            self._at_once -= 1
            self._send_soon(is_urgent=self._at_once >= 0)

    def _is_open(self) -> bool:
        """A process that the tool has forked must not use its parent's connections and locks."""
        return not self._log.is_closed and os.getpid() == self._process

    def _send_soon(self, *, is_urgent: bool = False) -> None:
        is_due = is_urgent or time.monotonic() >= self._due
        if is_due and not (self._is_unreachable or _is_on_event_loop()) and self._send():
            return
        if not self._has_timer:
            self._has_timer = True
            timer = threading.Timer(INTERVAL, self._on_timer)
            timer.daemon = True
            try:
                timer.start()
            except RuntimeError:  # The process is out of threads.
                self._has_timer = False

    def _on_timer(self) -> None:
        self._has_timer = False
        if not (self._log.is_closed or self._send()):
            self._due = time.monotonic() + INTERVAL
            self._send_soon()

    def _send(self) -> bool:
        """False if it must be tried again."""
        if not self._log.sending.acquire(blocking=False):
            return False
        try:
            with suppress(UnreachableError):
                self._is_unreachable = True
                if not self._log.is_closed and (unsent := self._log.unsent()):
                    self._log.is_closed = not self._claims().write_log(self._source, unsent)
                    self._log.confirm(unsent)
                self._is_unreachable = False
            self._due = time.monotonic() + INTERVAL
            return not self._is_unreachable
        finally:
            self._log.sending.release()


def _is_on_event_loop() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False
