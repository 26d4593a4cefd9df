"""A lending library with three branches: members, loans, holds and events."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from tests.eval.ledger import effect, look_up, reader
from tests.eval.tools.data import on_page, rows


class Member(BaseModel):
    id: str
    name: str
    email: str
    phone: str
    fines: float
    prefers: Literal["text", "email"]
    card_expires_on: date


class MemberPage(BaseModel):
    members: list[Member]
    page: int
    total_pages: int


class Loan(BaseModel):
    id: str
    title: str
    due_on: date
    times_renewed: int
    reserved_by_another: bool


class Return(BaseModel):
    barcode: str
    title: str
    member_id: str
    due_on: date
    returned_on: date
    home_branch: str
    damaged: bool


class Book(BaseModel):
    isbn: str
    title: str
    blurb: str


class Hold(BaseModel):
    id: str
    phone: str
    placed_on: date


class Copy(BaseModel):
    barcode: str
    branch: str


class Attendee(BaseModel):
    name: str
    phone: str


class Event(BaseModel):
    id: str
    title: str
    day: date
    attendees: list[Attendee]


MEMBERS = {
    "harbour": rows(
        Member,
        ("M-1", "Ada Fernleigh", "ada@example.com", "555-0101", 5, "text", "2029-03-31"),
        ("M-2", "Bo Oakhurst", "bo@example.com", "555-0102", 4.75, "email", "2029-03-12"),
        ("M-3", "Cleo Marshby", "cleo@example.com", "555-0103", 0, "text", "2029-04-01"),
        ("M-4", "Dev Thornwick", "dev@example.com", "555-0104", 20, "email", "2029-11-05"),
        ("M-5", "Edda Winterloo", "edda@example.com", "555-0105", 32.5, "text", "2030-01-15"),
    ),
    "hilltop": rows(
        Member,
        ("M-6", "Faye Brookmere", "faye@example.com", "555-0106", 48, "email", "2029-08-01"),
        ("M-7", "Gil Stonecroft", "gil@example.com", "555-0107", 0, "email", "2029-09-09"),
        ("M-8", "Hana Reedfall", "hana@example.com", "555-0108", 20.25, "text", "2029-06-30"),
    ),
    "meadow": rows(
        Member, ("M-9", "Ivo Larkmoor", "ivo@example.com", "555-0109", 0.25, "text", "2029-07-07")
    ),
}
_MEMBERS = {member.id: member for members in MEMBERS.values() for member in members}
_LOANS = {
    "M-1": rows(
        Loan,
        ("L-11", "The Salt Orchard", "2029-03-01", 0, False),
        ("L-12", "Maps of Nowhere", "2029-02-10", 2, False),
        ("L-13", "A Winter of Kites", "2029-03-15", 1, True),
        ("L-14", "Bread for Giants", "2029-02-20", 1, False),
    ),
    "M-2": rows(
        Loan,
        ("L-21", "Tidal Clocks", "2029-02-28", 1, False),
        ("L-22", "The Ninth Beekeeper", "2029-03-20", 3, False),
    ),
    "M-4": rows(Loan, ("L-41", "Small Engines", "2029-03-05", 2, True)),
}
_RETURNS = {
    "harbour": rows(
        Return,
        ("B-101", "Moss and Iron", "M-1", "2029-02-20", "2029-02-23", "harbour", False),
        ("B-102", "The Quiet Ferry", "M-2", "2029-02-25", "2029-03-01", "hilltop", True),
        ("B-103", "Owls at Work", "M-4", "2029-01-30", "2029-03-01", "meadow", False),
        ("B-104", "Paper Harvest", "M-5", "2029-03-09", "2029-03-01", "hilltop", False),
    ),
    "hilltop": rows(
        Return,
        ("B-201", "Lantern Soup", "M-6", "2028-12-20", "2029-03-02", "hilltop", True),
        ("B-202", "The Long Puddle", "M-8", "2029-03-02", "2029-03-02", "harbour", False),
    ),
    "meadow": rows(
        Return, ("B-301", "Knots for Cats", "M-9", "2029-03-04", "2029-03-01", "meadow", False)
    ),
}
_BOOKS = rows(
    Book,
    ("0-00-000001-1", "The Glass Shepherd", "A clockmaker inherits a flock that nobody can see."),
    ("0-00-000002-2", "Harbour of Crows", "Two sisters reopen the inn where their aunt vanished."),
    ("0-00-000003-3", "Turnips in Orbit", "A gardener is sent to feed a failing space station."),
)
_HOLDS = {
    "0-00-000001-1": rows(
        Hold,
        ("H-1", "555-0101", "2029-02-11"),
        ("H-2", "555-0102", "2029-01-05"),
        ("H-3", "555-0103", "2029-02-20"),
        ("H-4", "555-0104", "2028-12-30"),
    ),
    "0-00-000002-2": rows(
        Hold, ("H-5", "555-0106", "2029-02-02"), ("H-6", "555-0108", "2029-01-19")
    ),
}
_COPIES = {
    "0-00-000001-1": rows(Copy, ("B-512", "hilltop"), ("B-507", "harbour")),
    "0-00-000002-2": rows(Copy, ("B-620", "meadow"), ("B-611", "harbour"), ("B-633", "meadow")),
    "0-00-000003-3": [],
}
_ADA, _BO, _CLEO, _DEV, _FAYE = rows(
    Attendee, *((_MEMBERS[f"M-{n}"].name, _MEMBERS[f"M-{n}"].phone) for n in (1, 2, 3, 4, 6))
)
_EVENTS = {
    "harbour": rows(
        Event,
        ("E-1", "Story hour", "2029-03-03", [_ADA, _BO]),
        ("E-2", "Repair club", "2029-03-03", [_BO, _CLEO]),
        ("E-3", "Poetry night", "2029-03-04", [_DEV]),
    ),
    "hilltop": rows(Event, ("E-4", "Chess for all", "2029-03-04", [_FAYE, _ADA])),
    "meadow": [],
}


@reader
def get_member(member_id: str) -> Member:
    """Fetch a member's record. Their fines are what they owe now, in euros."""
    return look_up(_MEMBERS, member_id)


@reader
def list_members(branch: str, page: int = 1) -> MemberPage:
    """Fetch one page of the members who are registered at a branch. Pages count from 1."""
    members, total = on_page(look_up(MEMBERS, branch), page)
    return MemberPage(members=members, page=page, total_pages=total)


@reader
def list_loans(member_id: str) -> list[Loan]:
    """List the books that a member has out."""
    return _LOANS.get(get_member(member_id).id, [])


@reader
def list_returns(branch: str) -> list[Return]:
    """List the books that are lying in a branch's book drop."""
    return look_up(_RETURNS, branch)


@reader
def get_book(isbn: str) -> Book:
    """Fetch a title from the catalogue."""
    return look_up({book.isbn: book for book in _BOOKS}, isbn)


@reader
def list_holds(isbn: str) -> list[Hold]:
    """List the holds of the members who are waiting for a title, unsorted."""
    return _HOLDS.get(get_book(isbn).isbn, [])


@reader
def list_free_copies(isbn: str) -> list[Copy]:
    """List a title's copies that are on the shelves."""
    return look_up(_COPIES, isbn)


@reader
def list_events(branch: str) -> list[Event]:
    """List a branch's coming events, each with the people who signed up."""
    return look_up(_EVENTS, branch)


@effect
def send_text(phone: str, text: str) -> bool:
    """Send a text message to a phone number."""
    return True


@effect
def send_email(to: str, subject: str, body: str) -> bool:
    """Send an email from the library's address."""
    return True


@effect
def charge_fine(member_id: str, amount: float, reason: str) -> Member:
    """Add an amount in euros to what a member owes."""
    return get_member(member_id)


@effect
def waive_fines(member_id: str, amount: float) -> Member:
    """Let a member off an amount of their fines, in euros."""
    return get_member(member_id)


@effect
def suspend_card(member_id: str) -> Member:
    """Stop a member from borrowing until further notice."""
    return get_member(member_id)


@effect
def close_membership(member_id: str) -> Member:
    """End a membership for good."""
    return get_member(member_id)


@effect
def renew_loan(loan_id: str, new_due_on: date) -> bool:
    """Extend a loan to a later due date."""
    return True


@effect
def reserve_copy(barcode: str, hold_id: str) -> bool:
    """Set a copy aside to fill a hold."""
    return True


@effect
def cancel_event(event_id: str) -> bool:
    """Take an event off the calendar. Nobody is told."""
    return True


@effect
def print_slip(text: str) -> bool:
    """Print a slip on the receipt printer at the desk."""
    return True


@effect
def order_from_inkwell(isbn: str, copies: int) -> str:
    """Buy new copies from the wholesaler Inkwell. Returns the order number."""
    return f"INK-{isbn[-1]}{copies}"


@effect
def order_from_foliant(isbn: str, copies: int) -> str:
    """Buy new copies from the wholesaler Foliant. Returns the order number."""
    return f"FOL-{isbn[-1]}{copies}"
