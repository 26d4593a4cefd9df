"""A cache of the data that all the items of a `forEach` step read.

Without it, every item would load the run's whole input, which may hold the very list that is being
worked through. The cost of a list would then grow with the square of its length.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

from runner.state.claimed import Claim

MOST_KEPT = 64
KEPT_FOR = 60
"""Seconds to keep an entry after its last use, since a worker is not told when a step ends."""

T = TypeVar("T")


class ItemCache:
    """Entries never go stale, as a step's data is fixed while its items run. It is thread-safe."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[object, ...], tuple[float, Any]] = OrderedDict()
        self._lock = threading.Lock()

    def once(self, claim: Claim, name: str, work_out: Callable[[], T]) -> T:
        """Call `work_out` once for all items. They share the result, and must not change it."""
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
