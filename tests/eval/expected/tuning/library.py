"""What each tuning brief with the library tools should do. Model-labelled."""

from datetime import timedelta

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import THRESHOLD, days_from
from tests.eval.tools import library

cases = Cases("tuning")


@cases(library, *(given(member_id=f"M-{n}") for n in (1, 2, 5)), shows="boundary")
def fines_reminder(run, member_id):
    member = library.get_member(member_id)
    if member.fines >= 5:
        library.send_text(member.phone, "Please settle your library fines.")


@cases(
    library,
    given(member_id="M-5"),
    given(member_id="M-3"),
    given(member_id="M-5", approve=False),
    shows="approval",
)
def last_warning(run, member_id):
    run.ask()
    phone = library.get_member(member_id).phone
    library.send_text(phone, "Your library card is about to be suspended.")


@cases(library, *(given(member_id=f"M-{n}") for n in (5, 3, 9)), shows="guard message")
def balance_by_text(run, member_id):
    member = library.get_member(member_id)
    if member.fines:
        library.send_text(member.phone, Holding(member.name, member.fines))


@cases(
    library,
    *(given(branch=branch) for branch in library.MEMBERS),
    shows="days boundary each-if out-of-order",
)
def late_returns(run, branch):
    for book in library.list_returns(branch):
        if (late := days_from(book.due_on, book.returned_on)) > 3:
            library.charge_fine(book.member_id, min(late * 0.25, 10), book.title)


@cases(library, *(given(isbn=f"0-00-00000{n}-{n}") for n in (1, 2, 3)), shows="pairing limit")
def fill_holds(run, isbn):
    holds = sorted(library.list_holds(isbn), key=lambda hold: hold.placed_on)
    pairs = list(zip(holds, library.list_free_copies(isbn), strict=False))
    for hold, copy in pairs:
        library.reserve_copy(copy.barcode, hold.id)
    run.then()
    for hold, _ in pairs:
        library.send_text(hold.phone, "Your book is ready to collect.")


@cases(library, given(), shows="paging totals message", schedule=("30 8 * * 1", "Europe/Dublin"))
def harbour_debt(run):
    owed = [member.fines for member in library.MEMBERS["harbour"] if member.fines]
    library.send_email("treasurer@example.com", "Outstanding fines", Holding(len(owed), sum(owed)))


@cases(
    library,
    *(given(member_id=f"M-{n}") for n in (4, 8, 3)),
    given(member_id="M-5", approve=False),
    shows="approval-above boundary guard out-of-order",
    language="de",
    ordered=True,
)
def gebuehren_erlassen(run, member_id):
    member = library.get_member(member_id)
    if member.fines > 20:
        run.ask()
    if member.fines:
        library.waive_fines(member_id, member.fines)
        library.send_email(member.email, "Gebühren erlassen", Holding(member.fines))


@cases(
    library,
    *(given(member_id=f"M-{n}") for n in (1, 2, 3, 4)),
    shows="each-if boundary days guard",
    language="es",
)
def renovar_prestamos(run, member_id):
    renewed, left = [], []
    for loan in library.list_loans(member_id):
        if loan.times_renewed < 2 and not loan.reserved_by_another:
            library.renew_loan(loan.id, loan.due_on + timedelta(days=21))
            renewed.append(loan.title)
        else:
            left.append(loan.title)
    if left:
        library.send_text(library.get_member(member_id).phone, Holding(*left, without=renewed))


@cases(
    library,
    given(branch="harbour", day="2029-03-03"),
    given(branch="hilltop", day="2029-03-04"),
    given(branch="hilltop", day="2029-03-03"),
    shows="flattening out-of-order guard",
)
def snow_day(run, branch, day):
    events = [event for event in library.list_events(branch) if str(event.day) == day]
    for event in events:
        library.cancel_event(event.id)
    run.then()
    for phone in sorted({person.phone for event in events for person in event.attendees}):
        library.send_text(phone, "Sorry, we are closed and your event is off.")


@cases(
    library,
    *(given(isbn=f"0-00-00000{n}-{n}") for n in (1, 2, 3)),
    shows="model guard out-of-order",
)
def staff_pick(run, isbn):
    book = library.get_book(isbn)
    if library.list_free_copies(isbn):
        body = Holding(run.agent(about=book.blurb))
        library.send_email("newsletter@example.com", f"Staff pick: {book.title}", body)


cases.lacking(library, "buy-more-copies", "wholesaler, supplier, vendor, inkwell, foliant")
cases.lacking(library, "suspend-big-debtor", f"{THRESHOLD}, too much, amount, euro")
