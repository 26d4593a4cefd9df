"""In Chromium, an action hits what the person saw, and nothing that was typed is lost."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import chain, flow, step, until
from tests.support.browser import check_looks, press, sign_in
from tests.support.web import Web

pytestmark = pytest.mark.slow
LOGGING_TOOLS = Path(__file__).parents[2] / "execution/logging_tools.py"
EACH = step("each", "fails_for", {"value": "{{ item }}", "bad": [1, 3]}, forEach="{{ input }}")
STAY_IN_FIRST_MOMENT = """
const paused = new CSSStyleSheet();
paused.replaceSync("button { animation-play-state: paused !important; }");
document.adoptedStyleSheets = [paused];
"""


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_ticks_and_filters_stay_with_their_runs_after_back(web, shared_site, page):
    client, name = shared_site.client, "a-very-long-name-" * 3 + "x"
    client.add(chain(1)), client.add(chain(1, name=name))
    runs, other = client.start_many("chain", range(4)), client.start(name, 0, key="k" * 60)
    sign_in(page, web)
    page.goto(f"{web.url}/runs")
    check_looks(page)
    for run in runs[:2]:
        page.get_by_label(f"Select {run.id}").check()
    page.get_by_role("link", name=runs[0].id[:8]).click()
    expect(page.locator("#status")).to_have_text("pending")
    client.start_many("chain", range(2))
    page.go_back()
    expect(page.locator("[name=run]")).to_have_count(7)
    press(page, "Cancel selected")
    expect(page.get_by_role("dialog")).to_contain_text("Cancel 2 runs?")
    check_looks(page)
    page.get_by_role("dialog").get_by_label("Note").fill("Wrong day.")
    press(page, "Yes, go ahead")
    expect(page.get_by_text("Cancelled 2 runs.")).to_be_visible()
    assert [one.note for one in client.audit(action="run.cancel")] == ["Wrong day."] * 2
    assert {run.id for run in client.runs(status="cancelled")} == {run.id for run in runs[:2]}
    expect(page.locator("[name=run]:checked")).to_have_count(0)

    page.goto(f"{web.url}/runs?status=pending")
    page.get_by_label("Workflow").select_option(name)
    expect(page.locator("[name=run]")).to_have_count(1)
    check_looks(page)
    page.go_back()
    expect(page.locator("[name=run]")).to_have_count(5)
    expect(page.get_by_label("Workflow")).to_have_value("")
    press(page, "Cancel all pending")
    expect(page.get_by_role("dialog")).to_contain_text(f"4 runs of chain.1 run of {name}.")
    page.keyboard.press("Escape")
    assert other.state().status == "pending"


def test_a_double_click_or_a_refresh_does_not_approve_the_next_run(web, shared_site, page):
    site = shared_site
    site.worker()
    site.client.add(flow({"id": "ok", "approval": "Send {{ input }}?"}))
    runs = []
    for number in range(4):
        runs.append(site.client.start("job", number))
        until(lambda: len(site.client.approvals()) == len(runs))
    sign_in(page, web)
    approve = page.get_by_role("button", name="Approve").first
    approve.click(trial=True)
    place = middle_of(approve)
    page.add_init_script(STAY_IN_FIRST_MOMENT)
    with page.expect_event("load"):
        page.mouse.click(*place)
    page.mouse.click(*place, click_count=2)
    expect(page.locator("#flash")).to_contain_text("Approved")
    page.evaluate("document.adoptedStyleSheets = []")
    page.evaluate("document.getAnimations().forEach(it => it.finish())")

    page.mouse.move(*place)
    runs[1].decide("ok", False)
    expect(page.locator("#held")).to_be_visible()
    expect(page.get_by_text("Send 1?")).to_be_visible()
    assert middle_of(approve) == place
    page.mouse.click(*place)
    expect(page.get_by_role("dialog")).to_contain_text("ok")
    page.keyboard.press("Escape")
    page.mouse.move(0, 0)
    expect(page.get_by_text("Send 1?")).to_be_hidden()
    assert [run.wait(60).status for run in runs[:2]] == ["done", "cancelled"]
    assert len(site.client.approvals()) == 2


def test_a_start_form_keeps_its_values_through_an_outage_and_tells_of_a_rollback(site, page):
    server = site.own_redis()
    inputs = {"who": {"type": "string"}, "count": {"type": "integer", "default": 3}}
    for value in (1, 2):
        site.client.add(flow(step("a", "echo", {"value": value}), inputs=inputs))
    with Web(site) as web:
        sign_in(page, web)
        page.goto(f"{web.url}/workflows/job")
        page.get_by_label("who").fill("Ada")
        server.kill()
        press(page, "Start")
        expect(page.get_by_role("dialog")).to_contain_text("A store does not answer")
        press(page, "Go back")
        expect(page.get_by_role("textbox", name="who")).to_have_value("Ada")
        server.start()

        site.client.approve("job@1")
        press(page, "Start")
        expect(page.get_by_role("dialog")).to_contain_text("current version was 2, and is now 1")
        press(page, "Show it as it is now")
        expect(page.get_by_role("heading", name="job@1")).to_be_visible()
        expect(page.get_by_label("who")).to_have_value("Ada")
        assert site.client.runs() == []

        page.get_by_label("count").fill("")
        page.get_by_role("button", name="Start", exact=True).dblclick()
        expect(page.get_by_role("dialog")).to_contain_text("gets its default, 3.")
        press(page, "Yes, go ahead")
        expect(page.locator("#status")).to_have_text("pending")
        [run] = site.client.runs()
        assert (run.version, run.input) == (1, {"who": "Ada", "count": 3})


def test_the_morning_after(web, shared_site, page):
    site, client = shared_site, shared_site.client
    site.worker()
    inputs = {"rows": {"type": "array"}, "loose": {}, "shop": {"type": "string"}}

    def job(paid, bad):
        each = EACH | {"forEach": "{{ rows }}", "args": {"value": "{{ item }}", "bad": bad}}
        return flow(step("pay", "note", {"value": paid}), each, inputs=inputs)

    client.add(job(1, [1, 3]))
    runs = [
        client.start(
            "job", {"rows": [0, 1, 2], "loose": "7", "shop": f"s{n}"}, f"k{n}", labels={"n": n}
        )
        for n in range(3)
    ]
    client.wait_all(runs, 60)
    sign_in(page, web)
    check_looks(page)
    page.goto(f"{web.url}/runs")
    for box, text, found in (
        ("Key", "k1", 1),
        ("Label", "n=2", 1),
        ("Input", "shop=s0", 1),
        ("Error", "IS BAD", 3),
    ):
        page.get_by_role("searchbox", name=box).fill(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("[name=run]")).to_have_count(found)
        page.get_by_role("searchbox", name=box).fill("")

    page.goto(f"{web.url}/runs/{runs[0].id}/steps/each")
    page.get_by_label("The output").fill("[")
    press(page, "Skip")
    expect(page.get_by_role("alert")).to_contain_text("not JSON")
    page.get_by_label("The output").fill("[]")
    press(page, "Skip")
    expect(page.get_by_role("dialog")).to_contain_text("2 of the 3 items")
    press(page, "Go back")
    check_looks(page)

    client.add(job(2, []))
    page.goto(f"{web.url}/runs/{runs[0].id}")
    press(page, "Start again")
    page.get_by_label("shop").fill("another")
    check_looks(page)
    press(page, "Start")
    expect(page.locator("#status")).to_have_text("done")
    again = client.runs()[0]
    assert again.input == {"rows": [0, 1, 2], "loose": "7", "shop": "another"}
    assert (again.version, again.labels) == (2, {"n": "0"})

    press(page, "Failures")
    expect(page.get_by_text("3 failed runs, with 1 cause.")).to_be_visible()
    check_looks(page)
    page.get_by_label("Note for the audit log").fill("The shop is back.")
    press(page, "On version 2: retry job")
    expect(page.get_by_role("dialog")).to_contain_text('Step "pay" runs again in 3 runs.')
    press(page, "Yes, go ahead")
    expect(page.get_by_text("No run stands failed")).to_be_visible()
    check_looks(page)
    assert [run.wait(60).status for run in runs] == ["done"] * 3
    assert client.audit(run=runs[0].id)[0].note == "The shop is back."


def test_a_step_shows_its_log_as_it_comes_and_blocks_and_undos_are_visible(web, shared_site, page):
    site = shared_site
    site.set(tools=f"tools.py,{LOGGING_TOOLS}")
    site.worker()
    pay = step("pay", "note", undo={"tool": "fails_until", "args": {"name": "bank"}}, retry=0)
    steps = [
        {"id": "each", "forEach": "{{ [1] }}", "steps": [pay]},
        step("later", "flaky", {"failures": 1}, retry={"limit": 1, "delay": "1h"}),
        step("talk", "in_thread"),
    ]
    run = site.start(flow(*steps))
    sign_in(page, web)
    page.goto(f"{web.url}/runs/{run.id}")
    expect(page.get_by_role("link", name="each.0.pay", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Try now: later")).to_be_visible()
    check_looks(page)
    press(page, "Try now: later")
    expect(page.locator("#flash")).to_contain_text("being tried now")

    page.goto(f"{web.url}/runs/{run.id}/steps/talk")
    expect(page.get_by_role("log")).to_contain_text("careful")
    expect(page.locator("#how-far")).to_have_text("1 of 4 (25%)")
    check_looks(page)
    site.open("go")
    expect(page.get_by_role("log")).to_contain_text("through")

    run.wait(60)
    assert run.undo().wait(60).status == "failed"
    page.goto(f"{web.url}/runs/{run.id}")
    expect(page.locator("#step-each\\.0\\.pay")).to_contain_text("its undo failed")
    press(page, "each.0.pay")
    expect(page.locator("#undo")).to_contain_text("bank is not fixed")
    check_looks(page)
    site.open("bank")
    press(page, "Try the undo again")
    until(lambda: run.state().undone and run.state().status == "cancelled")


def test_typed_text_comes_back_only_to_its_own_version_and_its_own_person(web, shared_site, page):
    client, text = shared_site.client, page.locator("#text")
    client.add(flow(step("a", "echo", {"value": "first"})))
    page.on("dialog", lambda leaving: leaving.accept())

    def type_in_the_editor():
        page.goto(f"{web.url}/workflows/job@1/edit")
        page.locator(".cm-content").focus()
        page.keyboard.insert_text("Mine. ")
        expect(text).to_have_value(re.compile("Mine"))

    sign_in(page, web)
    type_in_the_editor()
    client.add(flow(step("a", "echo", {"value": "second"})))
    page.goto(f"{web.url}/workflows/job/edit")
    expect(text).to_have_value(re.compile("^# job.*second", re.S | re.I))
    page.goto(f"{web.url}/workflows/job@1/edit")
    expect(text).to_have_value(re.compile("Mine"))
    with page.expect_event("load"):
        page.get_by_role("button", name="Discard it").click()
    expect(text).not_to_have_value(re.compile("Mine"))

    type_in_the_editor()
    sign_in(page, web, client.tokens.add("bo", "author").token)
    page.goto(f"{web.url}/workflows/job@1/edit")
    expect(page.locator(".cm-content")).to_contain_text("first")
    assert "Mine" not in text.input_value()
