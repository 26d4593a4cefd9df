"""What each brief with events, undos, fallbacks, blocks or turns should do. Model-labelled."""

from contextlib import suppress

from runner import PermanentError
from tests.eval.cases import Cases, Event, Holding, NoEventError, given
from tests.eval.tools import travel

cases = Cases("reacting")
DAY = 86_400


def booked(run, book, trip_id):
    reference = book(trip_id).reference
    run.undos.append(lambda: travel.cancel_booking(reference))
    return reference


@cases(travel, *(given(trip_id=trip) for trip in ("rome", "lima", "kyiv")), ordered=True)
def book_trip(run, trip_id):
    trip = travel.get_trip(trip_id)
    with run.all_or_nothing():
        flight = booked(run, travel.book_flight, trip_id)
        hotel = booked(run, travel.book_hotel, trip_id)
        travel.charge_customer(trip_id, trip.price)
    travel.send_email(trip.email, "You are booked", Holding(flight, hotel))


@cases(
    travel,
    given(trip_id="rome", events=[Event("deposit_received", "rome", {"amount": 150})]),
    given(trip_id="oslo"),
    ordered=True,
    timeouts={"deposit_received": 3 * DAY},
)
def await_deposit(run, trip_id):
    booked(run, travel.book_hotel, trip_id)
    with run.all_or_nothing():
        deposit = run.event("deposit_received", trip_id)
    travel.charge_customer(trip_id, travel.get_trip(trip_id).price - deposit["amount"])


@cases(travel, given(trip_id="rome", gate="B7"), given(trip_id="oslo", gate="C2"), ordered=True)
def gate_change(run, trip_id, gate):
    trip, words = travel.get_trip(trip_id), f"New gate: {gate}"
    try:
        travel.send_text(trip.phone, words)
    except PermanentError:
        travel.send_email(trip.email, "Gate change", words)
    travel.add_note(trip_id, "told of gate")


@cases(travel, given(trip_id="rome"), given(trip_id="kyiv"), ordered=True)
def final_payment(run, trip_id):
    try:
        travel.charge_customer(trip_id, travel.get_trip(trip_id).price)
    except PermanentError as error:
        travel.send_email("finance@example.com", "Charge failed", Holding(str(error)))
        run.end("failed")
    travel.add_note(trip_id, "paid in full")


def decided(**granted):
    return [Event("visa_decided", f"V-{who}", {"granted": one}) for who, one in granted.items()]


@cases(
    travel,
    given(trip_id="rome", events=decided(P1=False, P3=True)),
    given(trip_id="oslo", events=decided(P5=True, P6=True), fails=True),
    timeouts={"visa_decided": 10 * DAY},
)
def group_visas(run, trip_id):
    for traveller in (one for one in travel.list_travellers(trip_id) if not one.has_visa):
        application = travel.apply_for_visa(traveller.id)
        with suppress(NoEventError):
            if run.event("visa_decided", application.number)["granted"]:
                travel.issue_ticket(traveller.id)


@cases(
    travel,
    given(trip_id="rome", events=[Event("cabin_freed", "rome", None)]),
    given(trip_id="oslo"),
    given(trip_id="lima", approve=False),
    ordered=True,
    timeouts={"cabin_freed": None},
)
def waiting_list(run, trip_id):
    booked(run, travel.book_flight, trip_id)
    run.ask()
    with run.all_or_nothing("cancelled"):
        run.event("cabin_freed", trip_id)
    travel.charge_customer(trip_id, travel.get_trip(trip_id).price)


@cases(
    travel,
    given(member="M-1", points=300),
    given(member="M-2", points=5),
    turns=("member", 1),
    priority=20,
)
def loyalty_points(run, member, points):
    travel.set_balance(member, travel.get_balance(member) + points)


@cases(travel, given(trip_id="rome"), given(trip_id="oslo", fails=True))
def group_seats(run, trip_id):
    for traveller in travel.list_travellers(trip_id):
        seat = travel.hold_seat(traveller.id)
        try:
            travel.bill_traveller(traveller.id, 35)
        except PermanentError:
            travel.release_seat(seat.reference)
        else:
            travel.issue_ticket(traveller.id)


@cases(
    travel,
    given(trip_id="rome"),
    given(trip_id="oslo"),
    given(trip_id="kyiv", approve=False),
    ordered=True,
    approvers=("ines@example.com", "omar@example.com"),
)
def late_booking(run, trip_id):
    travel.book_hotel(trip_id)
    run.ask()
    travel.charge_customer(trip_id, travel.get_trip(trip_id).price)
