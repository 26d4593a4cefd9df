"""Finishing cancels, expiring approvals, and archiving and pruning runs.

There is no leader: every worker does all of this, and each part is safe to do twice.
"""

import time

from runner.runs.archiving import archive_batch, prune
from runner.runs.stores import Stores

PRUNE_INTERVAL = 600


class Housekeeping:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._prune_at = 0.0

    def do_round(self) -> bool:
        """True if there may be more to archive."""
        settings = self._stores.settings
        self._stores.todos.finish_cancels()
        self._stores.todos.expire_approvals()
        if archive_batch(self._stores, settings.archive_after):
            return True
        if settings.retention is not None and time.monotonic() >= self._prune_at:
            prune(self._stores, settings.retention)
            self._prune_at = time.monotonic() + min(PRUNE_INTERVAL, settings.retention)
        return False
