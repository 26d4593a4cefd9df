"""What all the items of a `forEach` step have in common, worked out once in each process.

Reading it for every item would cost each one as much as the list is long, if the list is a part of
the run's input, say.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

from runner.state.claims import Claim

MOST_KEPT = 64
KEPT_FOR = 60
"""Seconds after its last use, since a worker is not told when a round is over."""

T = TypeVar("T")


class ItemCache:
    """What a step reads cannot change within one round over its items. Safe across threads."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[object, ...], tuple[float, Any]] = OrderedDict()
        self._lock = threading.Lock()

    def once(self, claim: Claim, name: str, work_out: Callable[[], T]) -> T:
        """The result is shared, and must not be changed. For a claim of no item, none is kept."""
        if claim.item is None:
            return work_out()
        key = claim.run, claim.item.parent, claim.item.round, name
        with self._lock:
            found: T = self._kept.pop(key)[1] if key in self._kept else work_out()
            self._kept[key] = (now := time.monotonic()), found
            while (
                len(self._kept) > MOST_KEPT or next(iter(self._kept.values()))[0] < now - KEPT_FOR
            ):
                self._kept.popitem(last=False)
        return found
