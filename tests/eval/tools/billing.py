"""A subscription business: usage, invoices and the books."""

from datetime import date
from typing import TypedDict

from runner import PermanentError, tool
from tests.eval.ledger import effect, look_up


class Customer(TypedDict):
    id: str
    name: str
    email: str
    currency: str


class Invoice(TypedDict):
    id: str
    customer_id: str
    amount: float
    days_overdue: int


class Usage(TypedDict):
    api_calls: int
    cost: float


_CUSTOMERS = {
    "C-7": Customer(id="C-7", name="Nordlys AS", email="ap@nordlys.example", currency="NOK"),
    "C-12": Customer(id="C-12", name="Kiwi Freight", email="pay@kiwi.example", currency="NZD"),
}
_REGIONS = {
    "europe": [
        Invoice(id="INV-31", customer_id="C-7", amount=120.0, days_overdue=45),
        Invoice(id="INV-32", customer_id="C-7", amount=75.5, days_overdue=20),
        Invoice(id="INV-33", customer_id="C-7", amount=18.0, days_overdue=3),
    ],
    "pacific": [
        Invoice(id="INV-58", customer_id="C-12", amount=990.0, days_overdue=200),
        Invoice(id="INV-59", customer_id="C-12", amount=64.0, days_overdue=9),
    ],
}
_INVOICES = {invoice["id"]: invoice for invoices in _REGIONS.values() for invoice in invoices}
_PER_DOLLAR = {"USD": 1.0, "EUR": 0.9, "NOK": 10.5, "NZD": 1.6}


@tool
def get_customer(customer_id: str) -> Customer:
    """Fetch a customer's name, billing address for email, and currency."""
    return look_up(_CUSTOMERS, customer_id)


@tool
def get_invoice(invoice_id: str) -> Invoice:
    """Fetch an existing invoice."""
    return look_up(_INVOICES, invoice_id)


@tool
def list_overdue_invoices(region: str, min_days: int = 1) -> list[Invoice]:
    """List a region's unpaid invoices that are past their due date.

    Args:
        min_days: Leave out those overdue by fewer days than this.
    """
    return [one for one in look_up(_REGIONS, region) if one["days_overdue"] >= min_days]


@tool
def get_usage(customer_id: str, day: date) -> Usage:
    """Report what a customer consumed on one day, and its cost."""
    calls = look_up({"C-7": 2_000, "C-12": 40_000}, customer_id) + day.toordinal() % 1000
    return Usage(api_calls=calls, cost=calls / 100)


@tool
def convert_currency(amount: float, from_currency: str, to_currency: str) -> float:
    """Convert money between currencies, given as codes such as EUR."""
    rate = look_up(_PER_DOLLAR, to_currency) / look_up(_PER_DOLLAR, from_currency)
    return round(amount * rate, 2)


@effect
def create_invoice(customer_id: str, amount: float, description: str) -> Invoice:
    """Issue a new invoice. It is not sent to anyone."""
    number = f"INV-{get_customer(customer_id)['id']}-{round(amount)}"
    return Invoice(id=number, customer_id=customer_id, amount=amount, days_overdue=0)


@effect
def send_invoice(invoice_id: str, to: str) -> bool:
    """Email an invoice as a PDF to an address."""
    if not invoice_id.startswith("INV-"):
        raise PermanentError(f"{invoice_id!r} is not an invoice")
    return True


@effect
def send_reminder(invoice_id: str) -> str:
    """Remind the customer to pay an invoice. Returns the address written to."""
    return get_customer(get_invoice(invoice_id)["customer_id"])["email"]


@effect
def write_off_invoice(invoice_id: str, reason: str) -> Invoice:
    """Give up on collecting an invoice."""
    return get_invoice(invoice_id)


@effect
def post_journal_entry(account: str, amount: float) -> str:
    """Book an amount to an account in the general ledger. Returns the entry's number."""
    return f"JE-{len(account)}-{round(amount)}"
