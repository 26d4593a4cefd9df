"""Housekeeping. It has no leader: every worker does it, and every duty is safe to do twice."""

import logging
import threading
import time

from runner.engine.archiving import archive_batch, prune
from runner.engine.stores import Stores
from runner.errors import BriefrunError

INTERVAL = 1.0
PRUNE_INTERVAL = 600

logger = logging.getLogger("briefrun.worker")


class Upkeep:
    """Has a thread of its own, because SQL may block, and the heartbeat must not."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._stopping = threading.Event()
        self._prune_at = 0.0
        self._trouble: str | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, name="upkeep", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(INTERVAL):
            try:
                self._do_duties()
                self._trouble = None
            except Exception as error:
                if str(error) != self._trouble:
                    unexpected = not isinstance(error, BriefrunError)
                    logger.warning("upkeep is held up: %s", error, exc_info=unexpected)
                self._trouble = str(error)

    def _do_duties(self) -> None:
        settings = self._stores.settings
        self._stores.todos.finish_cancels()
        self._stores.todos.expire_approvals()
        while not self._stopping.is_set() and archive_batch(self._stores, settings.archive_after):
            pass
        if settings.retention is not None and time.monotonic() >= self._prune_at:
            prune(self._stores, settings.retention)
            self._prune_at = time.monotonic() + min(PRUNE_INTERVAL, settings.retention)
