"""A small shop, which keeps its ledger in shop.db. `python tools.py` prints that.

Like a real payment service, it answers a repeated idempotency key with its first answer, and does
nothing more. It has no other guard, so a second charge or a second refund would show in the ledger.
"""

import sqlite3
from contextlib import closing

from pydantic import BaseModel

from runner import PermanentError, ToolContext, tool

LEDGER = """
CREATE TABLE IF NOT EXISTS ledger (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE, order_id TEXT, action TEXT, detail
)
"""


class Receipt(BaseModel):
    id: int


@tool
def reserve(order: str, product: str, ctx: ToolContext) -> Receipt:
    """Set a product aside for an order."""
    return _enter(ctx, order, "reserve", product)


@tool
def release(order: str, reservation: int, ctx: ToolContext) -> Receipt:
    """Put a reserved product back on sale. It takes the id that `reserve` gave."""
    return _enter(ctx, order, "release", reservation)


@tool
def charge(order: str, card: str, cents: int, ctx: ToolContext) -> Receipt:
    """Charge a card for an order."""
    if card == "expired":
        raise PermanentError("the card was declined")
    return _enter(ctx, order, "charge", cents)


@tool
def refund(order: str, payment: int, ctx: ToolContext) -> Receipt:
    """Pay a charge back in full. It takes the id that `charge` gave."""
    return _enter(ctx, order, "refund", payment)


@tool
def ship(order: str, address: str, tracking: str, ctx: ToolContext) -> Receipt:
    """Hand an order to the carrier."""
    if address == "nowhere":
        raise PermanentError("the carrier does not deliver there")
    return _enter(ctx, order, "ship", tracking)


@tool
def recall(order: str, shipment: int, ctx: ToolContext) -> Receipt:
    """Have the carrier bring a parcel back. It takes the id that `ship` gave."""
    return _enter(ctx, order, "recall", shipment)


def _enter(ctx: ToolContext, order: str, action: str, detail: str | int) -> Receipt:
    key = ctx.idempotency_key
    with closing(_open()) as shop, shop:
        entry = key, order, action, detail
        shop.execute("INSERT OR IGNORE INTO ledger VALUES (NULL, ?, ?, ?, ?)", entry)
        [id] = shop.execute("SELECT id FROM ledger WHERE key = ?", [key]).fetchone()
    return Receipt(id=id)


def _open() -> sqlite3.Connection:
    shop = sqlite3.connect("shop.db", timeout=60)
    shop.execute(LEDGER)
    return shop


if __name__ == "__main__":
    with closing(_open()) as shop:
        for row in shop.execute("SELECT id, order_id, action, detail FROM ledger ORDER BY id"):
            print(*row)
