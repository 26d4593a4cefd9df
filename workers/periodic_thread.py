"""A thread that calls a function again and again."""

import logging
import threading
from collections.abc import Callable

from runner.common.errors import BriefrunError

INTERVAL = 1.0
"""The longest pause between two rounds."""

logger = logging.getLogger("briefrun.worker")


class PeriodicThread:
    """`work` may return the seconds until it has more to do. A repeated error is logged once."""

    def __init__(self, name: str, work: Callable[[], float | None]) -> None:
        self._name, self._work = name, work
        self._stopping = threading.Event()
        self._last_error: str | None = None

    def start(self) -> None:
        threading.Thread(target=self.run, name=self._name, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def do_once(self) -> float:
        """Returns the seconds until the next round."""
        try:
            pause, self._last_error = self._work(), None
        except Exception as error:
            if str(error) != self._last_error:
                unexpected = not isinstance(error, BriefrunError)
                logger.warning("%s is held up: %s", self._name, error, exc_info=unexpected)
            pause, self._last_error = None, str(error)
        return INTERVAL if pause is None else min(pause, INTERVAL)

    def run(self, first_pause: float = INTERVAL / 4) -> None:
        """Repeat the work in the calling thread."""
        pause = first_pause
        while not self._stopping.wait(pause):
            pause = self.do_once()
