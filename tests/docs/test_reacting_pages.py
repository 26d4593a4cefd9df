"""The examples of events, blocks, undos and ordering run as they are written."""

import shlex

import pytest

from tests.support import until
from tests.support.manual import examples

MORE_TOOLS = """
@tool
def upload(to):
    if to == "main":
        raise PermanentError("full")
    return f"https://{to}.example"

@tool
def page(text): return text

@tool
def get_order(id): return {"id": id, "cents": id * 1000}

@tool
def refund(order): return f"refunded {order}"
"""


def type_in(site, page):
    lines = examples(page, "sh")[0].splitlines()
    return [site.cli(*shlex.split(line)[1:]).stdout for line in lines]


@pytest.mark.slow
def test_the_events_page(shared_site):
    site, page = shared_site, "docs/topics/events.md"
    site.worker()
    brief, scans = examples(page, "markdown")
    site.write("ship.md", brief)
    sent, ran, listed = type_in(site, page)
    assert sent == "Sent payment pay-981.\n" and "Order A17 is paid: 4200 cents." in ran
    assert f"{site.client.runs()[0].id} paid" in listed
    assert "sent before" in site.cli("send", "payment", "--id", "pay-981").stdout
    assert "is not JSON" in site.cli("send", "payment", "--data", "{a}", status=2).stderr

    run = site.start(
        site.write("b.md", f"# B\n## Inputs\n- parcel\n## Steps\n{scans}"), {"parcel": "P"}
    )
    until(lambda: run.step("scans").waits_for)
    assert "waiting for scan with the key P" in site.cli("status", run.id).stdout
    site.write("scan.json", {"status": "delivered"})
    site.cli("send", "scan", "--key", "P", "--data", "@scan.json")
    assert run.wait(60).output == [{"status": "delivered"}]


@pytest.mark.slow
def test_the_failures_page_and_the_block_of_the_control_flow_page(shared_site):
    site, page = shared_site, "docs/topics/failures.md"
    site.write("tools.py", examples(page, "python")[0] + MORE_TOOLS)
    site.worker()
    trip, uploads = examples(page, "markdown")
    state = site.start(site.write("trip.md", trip), {"city": "Atlantis"}).wait(60)
    assert (state.status, state.steps[0].undo.output) == ("failed", "cancelled flight-Atlantis")
    state = site.start(site.write("up.md", f"# Up\n## Steps\n{uploads}")).wait(60)
    assert (state.output, state.steps[2].reason) == ("https://mirror.example", "skipped")

    block = examples("docs/topics/control-flow.md", "markdown")[2]
    brief = site.write("r.md", f"# R\n## Inputs\n- claims (array)\n## Steps\n{block}")
    run = site.start(brief, {"claims": [{"order": 1}, {"order": 7}]})
    assert until(site.client.approvals)[0].step == "refunds.1.ok"
    assert run.decide("refunds.1.ok", True).wait(60).output == ["refunded 1", "refunded 7"]


@pytest.mark.slow
def test_the_ordering_page(shared_site):
    site, page = shared_site, "docs/topics/ordering.md"
    site.worker()
    site.write("bill.md", examples(page, "markdown")[0])
    urgent, later = type_in(site, page)
    assert "Bill for ann" in urgent
    assert [(one.priority, one.held_for) for one in site.client.runs()] == [
        (0, "start"),
        (10, None),
    ]
    assert "It begins at" in site.cli("status", later.strip()).stdout
