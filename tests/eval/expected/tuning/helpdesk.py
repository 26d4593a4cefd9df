"""What each tuning brief with the helpdesk tools should do. Model-labelled."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import THRESHOLD
from tests.eval.tools import helpdesk

cases = Cases("tuning")


@cases(
    helpdesk,
    given(ticket_id="T-34", answer="urgent"),
    given(ticket_id="T-41", answer="low"),
    given(ticket_id="T-32", answer="high"),
    shows="model",
)
def triage(run, ticket_id):
    priority = run.agent(about=helpdesk.get_ticket(ticket_id).message)
    helpdesk.set_priority(ticket_id, priority)
    if priority == "urgent":
        helpdesk.assign_ticket(ticket_id, helpdesk.who_is_on_call("platform"))


@cases(
    helpdesk,
    given(queue="network", team="late"),
    given(queue="accounts", team="early"),
    given(queue="accounts", team="late"),
    shows="pairing totals",
)
def share_out_tickets(run, queue, team):
    agents = [agent["username"] for agent in helpdesk.list_agents(team) if agent["on_shift"]]
    tickets = sorted(helpdesk.search_tickets(queue, "open"), key=lambda one: -one.hours_open)
    for agent, ticket in zip(agents, tickets, strict=False):
        helpdesk.assign_ticket(ticket.id, agent)
    if len(tickets) > len(agents):
        helpdesk.post_message("#support-leads", Holding(len(tickets) - len(agents)))


@cases(
    helpdesk,
    *(given(queue=queue) for queue in helpdesk.RATINGS),
    shows="paging totals boundary otherwise guard message",
)
def weekly_stars(run, queue):
    if not (ratings := helpdesk.RATINGS[queue]):
        return
    average = sum(rating["stars"] for rating in ratings) / len(ratings)
    channel = "#support" if average >= 4 else "#support-leads"
    helpdesk.post_message(channel, Holding(average, len(ratings)))
    for rating in ratings:
        if rating["stars"] <= 2:
            helpdesk.add_tag(rating["ticket_id"], "follow-up")


@cases(
    helpdesk,
    *(given(queue=queue) for queue in ("network", "accounts", "training")),
    shows="pairing each-if boundary otherwise message",
)
def enterprise_first(run, queue):
    for ticket in helpdesk.search_tickets(queue, "open"):
        account = helpdesk.find_account(ticket.requester_email)
        if account.plan == "enterprise" and ticket.hours_open >= 24:
            helpdesk.assign_ticket(ticket.id, account.manager)
            helpdesk.reply_to_ticket(ticket.id, Holding(account.manager, account.company))
        else:
            helpdesk.add_tag(ticket.id, "standard")


@cases(
    helpdesk,
    given(duplicate_id="T-42", original_id="T-31"),
    given(duplicate_id="T-33", original_id="T-34"),
    given(duplicate_id="T-32", original_id="T-34", approve=False),
    shows="out-of-order approval-above message",
    ordered=True,
)
def close_as_duplicate(run, duplicate_id, original_id):
    original = helpdesk.get_ticket(original_id)
    if helpdesk.get_ticket(duplicate_id).requester_email != original.requester_email:
        run.ask()
    helpdesk.add_tag(original_id, "has-duplicate")
    helpdesk.reply_to_ticket(duplicate_id, Holding(original_id, original.subject))
    helpdesk.close_ticket(duplicate_id)


cases.lacking(helpdesk, "nudge-old-tickets", f"{THRESHOLD}, hours, how long, agreement, sla")
