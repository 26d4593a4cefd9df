"""What the unseen briefs should do. Model-labelled. Do not read this while tuning the compiler."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import grouped
from tests.eval.tools import helpdesk

cases = Cases("unseen")


@cases(
    helpdesk,
    given(ticket_id="T-33", team="security"),
    given(ticket_id="T-34", team="platform"),
    shows="model out-of-order message",
    ordered=True,
)
def helpdesk_4(run, ticket_id, team):
    engineer = helpdesk.who_is_on_call(team)
    sentence = run.agent(about=helpdesk.get_ticket(ticket_id).message)
    helpdesk.assign_ticket(ticket_id, engineer)
    helpdesk.post_message("#handover", Holding(sentence, ticket_id, engineer))


@cases(
    helpdesk,
    *(given(queue=queue) for queue in ("network", "accounts", "training")),
    shows="each-if boundary otherwise pairing",
)
def helpdesk_5(run, queue):
    for ticket in helpdesk.search_tickets(queue, "open"):
        hours = ticket.hours_open
        helpdesk.add_tag(
            ticket.id, "fresh" if hours < 24 else "ageing" if hours <= 72 else "overdue"
        )
        if hours >= 24 and helpdesk.find_account(ticket.requester_email).plan == "enterprise":
            helpdesk.set_priority(ticket.id, "urgent")


@cases(
    helpdesk,
    *(given(queue=queue) for queue in ("network", "accounts", "software")),
    shows="paging grouping each-if",
)
def helpdesk_6(run, queue):
    best = [rating for rating in helpdesk.RATINGS[queue] if rating["stars"] == 5]
    for agent, own in grouped(best, lambda rating: rating["agent"]).items():
        helpdesk.post_message("#kudos", f"{agent}: {len(own)} x five stars")
