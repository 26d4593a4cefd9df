"""Something that a worker does again and again, in a thread of its own."""

import logging
import threading
from collections.abc import Callable

from runner.errors import BriefrunError

logger = logging.getLogger("briefrun.worker")


class Duty:
    """`work` returns whether there is more to do at once. A lasting fault is logged once."""

    def __init__(self, name: str, interval: float, work: Callable[[], bool]) -> None:
        self._name, self._interval, self._work = name, interval, work
        self._stopping = threading.Event()
        self._trouble: str | None = None

    def start(self) -> None:
        threading.Thread(target=self._repeat, name=self._name, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def do_once(self) -> bool:
        try:
            has_more, self._trouble = self._work(), None
        except Exception as error:
            if str(error) != self._trouble:
                unexpected = not isinstance(error, BriefrunError)
                logger.warning("%s is held up: %s", self._name, error, exc_info=unexpected)
            has_more, self._trouble = False, str(error)
        return has_more

    def _repeat(self) -> None:
        has_more = False
        while not self._stopping.wait(0 if has_more else self._interval):
            has_more = self.do_once()
