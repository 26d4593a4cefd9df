"""A travel agency, some of whose bookings, cards and phones fail."""

from dataclasses import dataclass

from runner import PermanentError
from tests.eval.ledger import effect, look_up, reader


@dataclass
class Trip:
    id: str
    price: float
    email: str
    phone: str


@dataclass
class Traveller:
    id: str
    has_visa: bool


@dataclass
class Booking:
    reference: str


@dataclass
class Application:
    number: str


_TRIPS = {
    trip.id: trip
    for trip in [
        Trip("rome", 900.0, "ida@example.com", "555-0101"),
        Trip("oslo", 1250.0, "ben@example.com", "555-0102"),
        Trip("lima", 2100.0, "eva@example.com", "555-0103"),
        Trip("kyiv", 640.0, "tom@example.com", "555-0104"),
    ]
}
_GROUPS = {
    "rome": [Traveller("P1", False), Traveller("P2", True), Traveller("P3", False)],
    "oslo": [Traveller("P4", False), Traveller("P5", False), Traveller("P6", False)],
}
_NO_ROOMS, _DECLINED, _LANDLINES = {"lima"}, {"kyiv", "P5"}, {"555-0102"}


def _fail_if(condition, message):
    if condition:
        raise PermanentError(message)


@reader
def get_trip(trip_id: str) -> Trip:
    """Fetch a trip's price and its customer's contact details."""
    return look_up(_TRIPS, trip_id)


@reader
def list_travellers(trip_id: str) -> list[Traveller]:
    """List the people who go on a trip."""
    return look_up(_GROUPS, trip_id)


@effect
def book_flight(trip_id: str) -> Booking:
    """Book a trip's flight."""
    return Booking(f"FL-{get_trip(trip_id).id}")


@effect
def book_hotel(trip_id: str) -> Booking:
    """Book a trip's hotel."""
    _fail_if(trip_id in _NO_ROOMS, "no rooms left")
    return Booking(f"HO-{get_trip(trip_id).id}")


@effect
def cancel_booking(reference: str) -> str:
    """Cancel the booking of a flight or a hotel."""
    return reference


@effect
def charge_customer(trip_id: str, amount: float) -> str:
    """Charge the card of a trip's customer."""
    _fail_if(trip_id in _DECLINED, "card declined")
    return f"CH-{get_trip(trip_id).id}"


@effect
def add_note(trip_id: str, note: str) -> str:
    """Write a note in a trip's file."""
    return get_trip(trip_id).id


@effect
def send_text(phone: str, text: str) -> str:
    """Send an SMS."""
    _fail_if(phone in _LANDLINES, "not a mobile number")
    return "sent"


@effect
def send_email(to: str, subject: str, body: str) -> str:
    """Send an email."""
    return "sent"


@effect
def apply_for_visa(traveller_id: str) -> Application:
    """File a visa application with the consulate."""
    return Application(f"V-{traveller_id}")


@effect
def issue_ticket(traveller_id: str) -> str:
    """Issue one traveller's ticket."""
    return f"TK-{traveller_id}"


@effect
def hold_seat(traveller_id: str) -> Booking:
    """Hold a seat for one traveller."""
    return Booking(f"SE-{traveller_id}")


@effect
def release_seat(reference: str) -> str:
    """Give up a seat that is held."""
    return reference


@effect
def bill_traveller(traveller_id: str, amount: float) -> str:
    """Charge one traveller's own card."""
    _fail_if(traveller_id in _DECLINED, "card declined")
    return f"CH-{traveller_id}"


@reader
def get_balance(member: str) -> int:
    """Read how many loyalty points a member has."""
    return look_up({"M-1": 1200, "M-2": 40}, member)


@effect
def set_balance(member: str, balance: int) -> int:
    """Overwrite a member's loyalty points."""
    return balance
