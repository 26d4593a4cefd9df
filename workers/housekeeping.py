"""Finishing interrupted transitions, expiring waits, and evicting and pruning runs.

There is no leader: every worker does all of this, and each part is safe to do twice.
"""

import time

from runner.runs.archiving import evict_batch, prune
from runner.runs.stores import Stores

PRUNE_INTERVAL = 600


class Housekeeping:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._prune_at = 0.0

    def do_round(self) -> bool:
        """True if there may be more to evict."""
        settings = self._stores.settings
        self._stores.todos.settle()
        self._stores.todos.expire_waits()
        if evict_batch(self._stores, settings.archive_after):
            return True
        if settings.retention is not None and time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + min(PRUNE_INTERVAL, settings.retention)
            prune(self._stores, settings.retention)
        return False
