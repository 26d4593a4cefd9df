"""The audit log and an approval's own page, over HTTP and in a browser."""

import re

import pytest
from playwright.sync_api import expect

from runner import attributed
from tests.support import flow, until
from tests.support.browser import PHONE, check_looks, press
from tests.support.receivers import WebReceiver
from tests.support.slot import Slot
from tests.support.web import READ_TOKEN, TOKEN, bearer

pytestmark = pytest.mark.slow

NAME = "refund-" + "to-a-customer-" * 4 + "again"
OK = {"id": "ok", "approval": "Refund <b>{{ input }}</b>?", "timeout": "1d"}


def asking(site, name="job", **fields):
    run = site.start(flow(OK | fields, {"id": "pay", "value": 1}, name=name), "€120")
    Slot(site).advance()
    return run


def test_a_request_is_recorded_under_its_visitor_with_its_note(shared_site, web):
    run = asking(shared_site)
    form = {"answer": "refuse", "note": "Not <i>now</i>.", "back": "/"}
    said = web.post(f"/runs/{run.id}/steps/ok/decide", data=form, follow_redirects=True).text
    assert f"Refused step &#34;ok&#34; of job, run {run.id[:8]}." in said
    web.api("POST", f"runs/{run.id}/retry", headers={"Briefrun-Note": "Gr%C3%BC%C3%9Fe, 50% off"})
    web.post(f"/runs/{run.id}/cancel", data={"note": "Für immer"})
    web.api("POST", "events", {"event": "e"}, 202, headers={"Briefrun-Note": "Süß".encode()})
    web.api("POST", "events", {"event": "e"}, 400, headers={"Briefrun-Note": "x" * 10_001})

    entries = web.all_of("audit", who="full-token", limit=3)
    assert [(one["action"], one["face"], one["note"]) for one in entries] == [
        ("event.send", "api", "Süß"),
        ("run.cancel", "api", "Für immer"),
        ("run.retry", "api", "Grüße, 50% off"),
        ("run.decide", "api", "Not <i>now</i>."),
    ]
    for path in (f"/runs/{run.id}", f"/audit?subject={run.id[:8]}&action=run.decide"):
        assert "Not &lt;i&gt;now&lt;/i&gt;." in web.get(path, headers=bearer(READ_TOKEN)).text
    assert "No change matches" in web.get("/audit?who=nobody").text
    web.api("GET", "audit?since=lately", status=400)


def test_the_page_of_a_question_says_how_that_stands(shared_site, web):
    def shown(run, step="ok", query="", token=TOKEN, status=200):
        reply = web.get(f"/approvals/{run.id}/{step}{query}", headers=bearer(token))
        assert reply.status_code == status
        return " ".join(re.sub("<[^>]*>", "", reply.text).split()), 'value="approve"' in reply.text

    named = asking(shared_site, approvers=["ana", "bo"])
    words, has_buttons = shown(named)
    assert "You are signed in as full-token. Only ana or bo may answer." in words
    assert not has_buttons
    for path in ("/", f"/runs/{named.id}", f"/runs/{named.id}/steps/ok"):
        assert "Only ana or bo may answer." in (page := web.get(path).text)
        assert "/decide" not in page
    web.api("POST", f"runs/{named.id}/steps/ok/decide", {"approve": True}, 403)
    web.api("POST", f"runs/{named.id}/steps/ok/skip", {"output": {"approved": True}}, 403)
    named.cancel()
    assert "The step is cancelled, so there is nothing to answer." in shown(named)[0]

    run = asking(shared_site)
    assert shown(run)[1]
    assert "Answering needs the role approver" in shown(run, token=READ_TOKEN)[0]
    assert "asks for no approval" in shown(run, "pay", status=404)[0]
    with attributed("ana"):
        run.decide("ok", False, "Too much.")
    words, has_buttons = shown(run, query="?attempt=1")
    assert re.search("Already answered Refund &lt;b&gt;€120.* Refused by ana .* Too much", words)
    assert not has_buttons
    run.retry()
    Slot(shared_site).advance()
    words, has_buttons = shown(run, query="?attempt=1")
    assert re.search("has asked anew .* Refused by ana .* Waiting for approval", words)
    assert has_buttons
    words = shown(run, query="?attempt=2")[0]
    assert "asked anew" not in words
    assert "Before this run was retried Refused by ana" in words

    late = asking(shared_site, timeout="1ms")
    assert "Nobody answered in time" in shown(late)[0]
    assert "Not asked yet" in shown(shared_site.start(flow(OK), "x"))[0]


def test_from_a_notice_on_a_phone_to_the_audit_log(shared_site, web, page):
    site, receiver = shared_site, WebReceiver()
    site.set(public_url=web.url)
    page.goto(f"{web.url}/audit")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing has been changed yet")).to_be_visible()
    check_looks(page)
    page.context.clear_cookies()

    block = {"id": "each", "forEach": "{{ [1] }}", "steps": [OK | {"approvers": "full-token"}]}
    notify = [{"on": ["approval"], "webhook": f"{receiver.url}/asked"}]
    try:
        site.worker()
        run = site.start(flow(block, name=NAME, notify=notify), "€120")
        [notice] = until(lambda: receiver.accepted("/asked"))
    finally:
        receiver.close()
    page.set_viewport_size(PHONE)
    page.goto(notice["url"])
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Refund <b>€120</b>?")).to_be_visible()
    approve = page.get_by_role("button", name="Approve")
    expect(approve).to_be_in_viewport(ratio=1)
    assert approve.bounding_box()["height"] >= 48
    check_looks(page)
    page.get_by_label("Note").fill("She is right.")
    press(page, "Approve")
    expect(page.locator(".callout")).to_contain_text("Approved by full-token")
    expect(page.locator("#flash")).to_contain_text(NAME)
    check_looks(page)
    assert run.wait(60).output == [{"approved": True, "note": "She is right."}]

    with attributed("a-very-long-name." * 5 + "@example.com", note="word" * 100):
        for number in range(50):
            site.client.send("e", key=number)
    page.goto(f"{web.url}/audit")
    check_looks(page)
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".changes li")).to_have_count(3)
    page.get_by_label("What").select_option("run.decide")
    expect(page.locator(".changes li")).to_have_count(1)
    expect(page.locator(".changes")).to_contain_text("dashboard")
    page.goto(f"{web.url}/runs/{run.id}")
    expect(page.locator("#history")).to_contain_text("She is right.")
