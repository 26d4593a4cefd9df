"""Announcing the events whose senders could not, and pruning old ones."""

import time

from runner.runs.inbox import Inbox
from runner.runs.stores import Stores

PRUNE_INTERVAL = 60


class InboxJob:
    def __init__(self, stores: Stores) -> None:
        self._stores, self._prune_at = stores, time.monotonic() + PRUNE_INTERVAL

    def do_round(self) -> float | None:
        inbox = Inbox(self._stores)
        if inbox.announce_pending():
            return 0
        if time.monotonic() >= self._prune_at:
            if inbox.prune():
                return 0
            self._prune_at = time.monotonic() + PRUNE_INTERVAL
        return None
