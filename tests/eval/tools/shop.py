"""An online shop: orders, shipping and stock."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from tests.eval.ledger import effect, look_up, reader
from tests.eval.tools.data import rows


@dataclass
class Order:
    id: str
    status: str
    customer_email: str
    total: float
    country: str
    weight_kg: float
    note: str


@dataclass
class Stock:
    sku: str
    on_hand: int
    supplier: str


@dataclass
class Quote:
    carrier: str
    price: float


@dataclass
class Label:
    tracking_number: str
    pdf_url: str


@dataclass
class Refund:
    reference: str
    amount: float


@dataclass
class PurchaseOrder:
    number: str
    lead_days: int


class OrderLine(TypedDict):
    sku: str
    quantity: int
    aisle: int
    supplier: str
    supplier_email: str


class Voucher(TypedDict):
    code: str
    amount: float


_STORES = {
    "outlet": [
        Order("A-101", "paid", "ines@example.com", 84.5, "PT", 1.2, "Third late parcel this year!"),
        Order("A-102", "unpaid", "omar@example.com", 19.0, "DE", 0.4, ""),
        Order("A-103", "unpaid", "lena@example.com", 240.0, "SE", 6.0, ""),
    ],
    "flagship": [
        Order("B-201", "paid", "yuki@example.com", 412.0, "JP", 7.5, "It was a wedding present."),
        Order("B-202", "unpaid", "theo@example.com", 55.25, "FR", 2.0, ""),
        Order("B-203", "shipped", "ravi@example.com", 31.0, "IN", 0.8, ""),
    ],
    "market": [
        Order("C-301", "paid", "noor@example.com", 50.0, "FR", 1.0, ""),
        Order("C-302", "paid", "sven@example.com", 200.0, "SE", 3.0, ""),
        Order("C-303", "paid", "alba@example.com", 49.75, "PT", 0.5, ""),
        Order("C-304", "shipped", "kofi@example.com", 200.25, "DE", 4.0, ""),
    ],
}
_ORDERS = {order.id: order for orders in _STORES.values() for order in orders}
_STOCK = {
    "MUG-1": Stock("MUG-1", 19, "Clayworks"),
    "LAMP-4": Stock("LAMP-4", 20, "Lumen Ltd"),
    "RUG-9": Stock("RUG-9", 2, "Weavers Union"),
}
_LINES = {
    "A-101": rows(
        OrderLine,
        ("MUG-1", 4, 12, "Clayworks", "clayworks@example.com"),
        ("LAMP-4", 1, 3, "Lumen Ltd", "lumen@example.com"),
        ("BOWL-2", 6, 9, "Clayworks", "clayworks@example.com"),
    ),
    "B-201": rows(
        OrderLine,
        ("RUG-9", 2, 20, "Weavers Union", "weavers@example.com"),
        ("MUG-1", 8, 12, "Clayworks", "clayworks@example.com"),
    ),
}


@reader
def get_order(order_id: str) -> Order:
    """Fetch one order by its id."""
    return look_up(_ORDERS, order_id)


@reader
def list_orders(store: str, status: Literal["unpaid", "paid", "shipped"]) -> list[Order]:
    """List a store's orders that have a given status."""
    return [order for order in look_up(_STORES, store) if order.status == status]


@reader
def get_stock(sku: str) -> Stock:
    """Report how many units of a product the warehouse holds, and who supplies it."""
    return look_up(_STOCK, sku)


@reader
def quote_shipping(country: str, weight_kg: float) -> Quote:
    """Find the cheapest carrier for a parcel.

    Args:
        country: Two-letter code of the destination.
    """
    base = look_up({"PT": 6, "DE": 4, "SE": 7, "JP": 21, "FR": 5, "IN": 16}, country)
    return Quote("DHL" if weight_kg > 5 else "PostNL", round(base + 1.5 * weight_kg, 2))


@effect
def buy_label(order_id: str, carrier: str) -> Label:
    """Purchase postage for an order from a carrier."""
    number = f"{carrier[:2].upper()}{get_order(order_id).id.replace('-', '')}X"
    return Label(number, f"https://labels.example.com/{number}.pdf")


@effect
def cancel_order(order_id: str, reason: str) -> Order:
    """Cancel an order, so that it never ships."""
    return Order(**vars(get_order(order_id)) | {"status": "cancelled"})


@effect
def refund_order(order_id: str, amount: float) -> Refund:
    """Pay money back to the card that an order was charged to."""
    return Refund(f"RF-{get_order(order_id).id}", amount)


@effect
def order_from_supplier(sku: str, supplier: str, quantity: int) -> PurchaseOrder:
    """Place a purchase order for more units of a product."""
    return PurchaseOrder(f"PO-{get_stock(sku).sku}", len(supplier))


@effect
def send_email(to: str, subject: str, body: str) -> str:
    """Send an email and return its message id."""
    return f"message-{len(to + subject)}"


@reader
def list_order_lines(order_id: str) -> list[OrderLine]:
    """List the products on an order, with where each is shelved and who makes it."""
    return _LINES.get(get_order(order_id).id, [])


@effect
def issue_voucher(email: str, amount: float) -> Voucher:
    """Create a gift voucher, in euros, for the customer with this address. It is not sent."""
    return Voucher(code=f"GIFT-{email[:3].upper()}", amount=amount)
