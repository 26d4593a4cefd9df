"""Customer support: tickets, accounts and who is on duty."""

from dataclasses import dataclass
from typing import Literal

from runner import tool
from tests.eval.ledger import effect, look_up


@dataclass
class Ticket:
    id: str
    status: str
    subject: str
    message: str
    requester_email: str
    hours_open: int


@dataclass
class Account:
    company: str
    plan: str
    manager: str


_QUEUES = {
    "hardware": [
        Ticket("T-11", "open", "Dead scanner", "It beeps, then dies.", "mo@acme.example", 49),
        Ticket("T-12", "solved", "Paper jam", "Tray two sticks.", "jo@acme.example", 70),
        Ticket("T-13", "solved", "Lost cable", "Which one fits?", "al@tiny.example", 12),
    ],
    "software": [
        Ticket("T-21", "open", "No export", "The CSV comes out empty.", "al@tiny.example", 48),
        Ticket("T-22", "solved", "Locked out", "My code has expired.", "mo@acme.example", 5),
    ],
}
_TICKETS = {ticket.id: ticket for tickets in _QUEUES.values() for ticket in tickets}
_ACCOUNTS = {
    "acme.example": Account("Acme", "enterprise", "priya"),
    "tiny.example": Account("Tiny Studio", "starter", "jonas"),
}


@tool
def get_ticket(ticket_id: str) -> Ticket:
    """Fetch a support ticket."""
    return look_up(_TICKETS, ticket_id)


@tool
def search_tickets(queue: str, status: Literal["open", "solved", "closed"]) -> list[Ticket]:
    """Find the tickets in a queue that have a given status."""
    return [ticket for ticket in look_up(_QUEUES, queue) if ticket.status == status]


@tool
def find_account(email: str) -> Account:
    """Find the customer account that an email address belongs to."""
    return look_up(_ACCOUNTS, email.rpartition("@")[2])


@tool
def who_is_on_call(team: str) -> str:
    """Give the username of the person now on duty for a team."""
    return look_up({"platform": "sasha", "payments": "wei", "security": "noor"}, team.lower())


@effect
def assign_ticket(ticket_id: str, assignee: str) -> Ticket:
    """Make someone responsible for a ticket.

    Args:
        assignee: A username.
    """
    return get_ticket(ticket_id)


@effect
def set_priority(ticket_id: str, priority: Literal["low", "normal", "high", "urgent"]) -> Ticket:
    """Change how pressing a ticket is."""
    return get_ticket(ticket_id)


@effect
def add_tag(ticket_id: str, tag: str) -> Ticket:
    """Put a label on a ticket."""
    return get_ticket(ticket_id)


@effect
def reply_to_ticket(ticket_id: str, text: str) -> Ticket:
    """Send the given text to the person who opened a ticket."""
    return get_ticket(ticket_id)


@effect
def close_ticket(ticket_id: str) -> Ticket:
    """Close a ticket for good."""
    return Ticket(**vars(get_ticket(ticket_id)) | {"status": "closed"})


@effect
def send_survey(email: str) -> bool:
    """Email someone a satisfaction questionnaire."""
    return True
