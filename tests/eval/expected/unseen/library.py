"""What the unseen briefs should do. Model-labelled. Do not read this while tuning the compiler."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import days_from, grouped
from tests.eval.tools import library

cases = Cases("unseen")


@cases(
    library,
    *(given(branch=branch) for branch in library.MEMBERS),
    given(branch="hilltop", approve=False),
    shows="paging each-if boundary approval guard",
)
def library_1(run, branch):
    members = grouped(library.MEMBERS[branch], lambda member: member.fines > 20)
    if debtors := members[True]:
        run.ask()
        for member in debtors:
            library.suspend_card(member.id)
        run.then()
        body = Holding(*(m.name for m in debtors), without=[m.name for m in members[False]])
        library.send_email("circulation@example.com", "Cards suspended", body)


@cases(
    library, *(given(branch=branch) for branch in library.MEMBERS), shows="grouping each-if message"
)
def library_2(run, branch):
    books = library.list_returns(branch)
    for home, own in grouped(books, lambda book: book.home_branch).items():
        if home != branch:
            others = [book.barcode for book in books if book not in own]
            library.print_slip(Holding(home, *(book.barcode for book in own), without=others))


@cases(
    library,
    *(given(member_id=f"M-{n}", stichtag="2029-03-01") for n in (1, 2, 3)),
    given(member_id="M-3", stichtag="2029-03-25"),
    shows="days boundary otherwise message",
    language="de",
)
def library_3(run, member_id, stichtag):
    member = library.get_member(member_id)
    if (days := days_from(stichtag, member.card_expires_on)) > 30:
        return
    if member.prefers == "text":
        library.send_text(member.phone, Holding(member.name, days))
    else:
        library.send_email(member.email, "Ihr Ausweis", Holding(member.name, days))


@cases(
    library, *(given(isbn=f"0-00-00000{n}-{n}") for n in (1, 2, 3)), shows="numbering limit message"
)
def library_4(run, isbn):
    holds = sorted(library.list_holds(isbn), key=lambda hold: hold.placed_on)
    for n, hold in enumerate(holds[:3], 1):
        library.send_text(hold.phone, f"You are number {n} for {library.get_book(isbn).title}")


@cases(
    library,
    *(given(member_id=f"M-{n}") for n in (5, 3, 1, 4)),
    shows="guard otherwise out-of-order totals",
    ordered=True,
)
def library_6(run, member_id):
    member = library.get_member(member_id)
    if loans := library.list_loans(member_id):
        library.send_text(member.phone, Holding(len(loans)))
        return
    if member.fines:
        library.waive_fines(member_id, member.fines)
    library.close_membership(member_id)
    library.send_email(member.email, "Goodbye", "All the best from your library.")


cases.lacking(library, "library-5", "bindery, address, recipient")
