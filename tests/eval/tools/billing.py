"""A subscription business: usage, invoices and the books."""

from datetime import date
from typing import TypedDict

from runner import PermanentError
from tests.eval.ledger import effect, look_up, reader
from tests.eval.tools.data import at_cursor, rows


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


class ClaimLine(TypedDict):
    category: str
    amount: str


class Claim(TypedDict):
    id: str
    employee_email: str
    lines: list[ClaimLine]


class BankLine(TypedDict):
    reference: str
    invoice_id: str | None
    amount: str


class Statement(TypedDict):
    lines: list[BankLine]
    next_cursor: str | None


class Contract(TypedDict):
    paid_until: date
    daily_rate: float
    instalments: list[float]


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
_CLAIMS = {
    "X-1": ("uma@example.com", [("travel", "1,234.50"), ("meals", "65.25"), ("travel", "200.25")]),
    "X-2": ("vik@example.com", [("hardware", "1,499.75"), ("meals", "0.50")]),
    "X-3": ("wren@example.com", [("meals", "18.00"), ("books", "42.50"), ("meals", "7.25")]),
}
BANK_LINES = {
    "main": rows(
        BankLine,
        ("TX-701", "INV-31", "120.00"),
        ("TX-702", None, "1,750.25"),
        ("TX-703", "INV-58", "12,990.50"),
        ("TX-704", "INV-32", "75.50"),
        ("TX-705", None, "249.75"),
    ),
    "export": rows(
        BankLine,
        ("TX-801", None, "1,234.50"),
        ("TX-802", "INV-59", "1,064.00"),
        ("TX-803", None, "765.25"),
    ),
    "savings": rows(BankLine, ("TX-901", "INV-33", "18.00")),
}
_CONTRACTS = {
    "C-7": Contract(paid_until=date(2029, 6, 30), daily_rate=2.5, instalments=[340, 300, 272.5]),
    "C-12": Contract(paid_until=date(2029, 3, 10), daily_rate=12.25, instalments=[2500, 1971.25]),
}


@reader
def get_customer(customer_id: str) -> Customer:
    """Fetch a customer's name, billing address for email, and currency."""
    return look_up(_CUSTOMERS, customer_id)


@reader
def get_invoice(invoice_id: str) -> Invoice:
    """Fetch an existing invoice."""
    return look_up(_INVOICES, invoice_id)


@reader
def list_overdue_invoices(region: str, min_days: int = 1) -> list[Invoice]:
    """List a region's unpaid invoices that are past their due date.

    Args:
        min_days: Leave out those overdue by fewer days than this.
    """
    return [one for one in look_up(_REGIONS, region) if one["days_overdue"] >= min_days]


@reader
def get_usage(customer_id: str, day: date) -> Usage:
    """Report what a customer consumed on one day, and its cost."""
    calls = look_up({"C-7": 2_000, "C-12": 40_000}, customer_id) + day.toordinal() % 1000
    return Usage(api_calls=calls, cost=calls / 100)


@reader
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


@reader
def get_expense_claim(claim_id: str) -> Claim:
    """Fetch an employee's expense claim. Amounts are dollars as text, such as 1,234.50."""
    email, lines = look_up(_CLAIMS, claim_id)
    return Claim(id=claim_id, employee_email=email, lines=rows(ClaimLine, *lines))


@reader
def get_bank_statement(bank_account: str, cursor: str | None = None) -> Statement:
    """Fetch one page of the money received. Amounts are dollars as text, such as 1,234.50.

    Args:
        cursor: The next_cursor of the page before, which is null on the last page.
    """
    lines, following = at_cursor(look_up(BANK_LINES, bank_account), cursor)
    return Statement(lines=lines, next_cursor=following)


@reader
def get_contract(customer_id: str) -> Contract:
    """Fetch a customer's contract, with next year's instalments from first to last."""
    return look_up(_CONTRACTS, customer_id)


@effect
def reimburse_claim(claim_id: str, amount: float) -> str:
    """Pay an employee for an expense claim, in dollars. Returns the payment's reference."""
    return f"PAY-{get_expense_claim(claim_id)['id']}"


@effect
def record_payment(invoice_id: str, amount: float) -> Invoice:
    """Note that money has come in for an invoice, in dollars."""
    return get_invoice(invoice_id)


@effect
def issue_credit_note(customer_id: str, amount: float) -> str:
    """Credit a customer with an amount. Returns the credit note's number."""
    return f"CN-{get_customer(customer_id)['id']}"


@effect
def send_email(to: str, subject: str, body: str) -> bool:
    """Send a plain email, with nothing attached, from the finance team's address."""
    return True
