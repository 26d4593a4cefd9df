"""Customer support: tickets, accounts and who is on duty."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from tests.eval.ledger import effect, look_up, reader
from tests.eval.tools.data import on_page, rows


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


class Agent(TypedDict):
    username: str
    on_shift: bool


class Rating(TypedDict):
    ticket_id: str
    agent: str
    stars: int


class RatingPage(TypedDict):
    ratings: list[Rating]
    page: int
    has_more: bool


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
    "network": [
        Ticket("T-31", "open", "Slow VPN", "It crawls after lunch.", "bea@north.example.com", 24),
        Ticket("T-32", "open", "No wifi", "The annex has no signal.", "cy@south.example.com", 72),
        Ticket("T-33", "open", "Port shut", "Builds cannot get out.", "di@north.example.com", 23),
        Ticket("T-34", "open", "All down", "No till can connect.", "ed@north.example.com", 96),
        Ticket("T-35", "solved", "Guest code", "Where do I get one?", "cy@south.example.com", 8),
    ],
    "accounts": [
        Ticket("T-41", "open", "New name", "We have rebranded.", "cy@south.example.com", 6),
        Ticket("T-42", "open", "Two logins", "Please merge them.", "bea@north.example.com", 73),
        Ticket("T-43", "solved", "Extra seat", "One more, please.", "di@north.example.com", 30),
    ],
    "training": [],
}
_TICKETS = {ticket.id: ticket for tickets in _QUEUES.values() for ticket in tickets}
_ACCOUNTS = {
    "acme.example": Account("Acme", "enterprise", "priya"),
    "tiny.example": Account("Tiny Studio", "starter", "jonas"),
    "north.example.com": Account("Northmoor Mills", "enterprise", "thea"),
    "south.example.com": Account("Southfold Bakery", "starter", "ugo"),
}
_AGENTS = {
    "early": rows(Agent, ("lio", True), ("mae", False), ("kit", True), ("ned", True)),
    "late": rows(Agent, ("oona", False), ("rae", True), ("pim", True)),
}
RATINGS = {
    "network": rows(
        Rating,
        ("T-31", "lio", 5),
        ("T-32", "kit", 2),
        ("T-33", "lio", 5),
        ("T-34", "ned", 5),
        ("T-35", "kit", 3),
    ),
    "accounts": rows(Rating, ("T-41", "rae", 5), ("T-42", "pim", 3), ("T-43", "rae", 1)),
    "hardware": rows(Rating, ("T-12", "mae", 5), ("T-13", "mae", 4)),
    "software": [],
}


@reader
def get_ticket(ticket_id: str) -> Ticket:
    """Fetch a support ticket."""
    return look_up(_TICKETS, ticket_id)


@reader
def search_tickets(queue: str, status: Literal["open", "solved", "closed"]) -> list[Ticket]:
    """Find the tickets in a queue that have a given status."""
    return [ticket for ticket in look_up(_QUEUES, queue) if ticket.status == status]


@reader
def find_account(email: str) -> Account:
    """Find the customer account that an email address belongs to."""
    return look_up(_ACCOUNTS, email.rpartition("@")[2])


@reader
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


@reader
def list_agents(team: str) -> list[Agent]:
    """List the support agents of a team."""
    return look_up(_AGENTS, team)


@reader
def list_ratings(queue: str, page: int = 1) -> RatingPage:
    """Fetch one page of this week's customer ratings, of 1 to 5 stars. Pages count from 1."""
    ratings, total = on_page(look_up(RATINGS, queue), page)
    return RatingPage(ratings=ratings, page=page, has_more=page < total)


@effect
def post_message(channel: str, text: str) -> bool:
    """Post to a staff chat channel, such as #general. Customers do not see it."""
    return True
