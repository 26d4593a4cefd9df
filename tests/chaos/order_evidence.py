"""What the ordeal of orders leaves for its judge. Times are seconds since the epoch."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

TIMEOUT = 6
"""Seconds for which an order waits for its webhook, in place of the example's two days."""


class Entry(NamedTuple):
    """A row of the shop's ledger."""

    id: int
    action: str
    detail: str | int


@dataclass
class Order:
    id: str
    customer: str
    cents: int
    is_declined: bool = False
    is_undeliverable: bool = False
    webhook: str = "timely"
    """What the carrier means to do: `early`, `timely`, `late` or `missing`."""
    is_doubled: bool = False

    sent_at: float = math.inf
    """When the carrier first tried to send its webhook."""
    stored_at: float = math.inf
    """When it was first told that the webhook is stored."""
    entries: list[Entry] = field(default_factory=list)
    status: str | None = None
    """Of its run or its item, at the end."""
    is_undone: bool = False
    """Whether Briefrun says that it has undone the order's steps."""
    waited_from: float | None = None

    @property
    def tracking(self):
        return f"parcel-{self.id}"

    @property
    def input(self):
        return {
            "order": self.id,
            "customer": self.customer,
            "product": "kettle",
            "cents": self.cents,
            "card": "expired" if self.is_declined else "good",
            "address": "nowhere" if self.is_undeliverable else "1 High Street",
        }


@dataclass
class Job:
    """A run: of the example for one order, or of a block for several."""

    key: str
    orders: list[Order]
    is_block: bool = False

    run: str | None = None
    cancels: list[float] = field(default_factory=list)
    """When a client asked for a cancel or an undo, whatever came of it."""
    is_given_up: bool = False
    """A client was told that one of those had been taken."""
    status: str | None = None
    error: str | None = None


@dataclass
class OrderEvidence:
    jobs: list[Job]
    """In the order in which they were started."""
    stored_keys: list[str]
    """The key of every run that is stored at the end."""
    keys_left: list[str] = field(default_factory=list)
    rows_left: int = 0
