"""Schedules, triggers, events and the chart, as a person uses them."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support import flow, step, until
from tests.support.browser import check_looks, press, sign_in
from tests.support.past_runs import archive_copies
from tests.support.simulated_clock import ECHO
from tests.support.triggering import ORDER, Firing

pytestmark = pytest.mark.slow
LONG = "a-very-long-name-" + "x" * 47


def visit(page, web, path):
    page.goto(web.url + path)
    check_looks(page)


def test_a_schedule_from_its_form_to_its_removal(page, web, shared_site):
    client = shared_site.client
    client.add(ORDER | {"name": LONG})
    client.add(ECHO)
    sign_in(page, web)
    visit(page, web, "/schedules")
    press(page, "New schedule")
    page.locator("[name=name]").fill(LONG)
    page.get_by_role("combobox", name="Workflow").select_option(LONG)
    page.locator("[name='input.order']").fill("many")
    page.locator("[name=version]").select_option("1")
    page.get_by_label("Cron expression").fill("61 * * * *")
    expect(page.locator("#times")).to_contain_text("cannot be read")
    press(page, "Weekday mornings")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    expect(page.locator("#times")).to_contain_text("on Monday through Friday, Asia/Tokyo time")
    expect(page.locator("#times li")).to_contain_text(["08:00 JST"] * 5)
    page.get_by_text("Add a notice").click()
    page.locator("[name='notify.new-0.to']").fill("ops@example.org")
    press(page, "Add schedule")
    expect(page.get_by_role("alert")).to_contain_text('input "order": must be an integer')
    check_looks(page)

    page.reload()
    expect(page.locator("[name='input.order']")).to_have_value("many")
    expect(page.locator("[name=version]")).to_have_value("1")
    page.locator("[name='input.order']").fill("7")
    page.locator("[data-fills=tz]").click()
    press(page, "Add schedule")
    expect(page.get_by_role("heading", level=1)).to_have_text(LONG)
    added = client.schedules.get(LONG)
    assert (added.cron, added.input, len(added.notify)) == ("0 8 * * 1-5", {"order": 7}, 1)
    assert added.workflow == f"{LONG}@1"
    assert added.tz == page.evaluate("Intl.DateTimeFormat().resolvedOptions().timeZone")

    press(page, f"Trigger {LONG}")
    page.get_by_role("button", name="Yes, go ahead").dblclick()
    page.wait_for_url("**/runs/*")
    assert len(client.runs()) == 1
    today = datetime.now(UTC).date()
    client.schedules.backfill(LONG, today - timedelta(days=9), today - timedelta(days=3))
    for path in ("/schedules", f"/schedules/{LONG}"):
        visit(page, web, path)
    press(page, "Remove")
    expect(page.get_by_role("dialog")).to_contain_text("5 queued ticks of a backfill will not run")
    press(page, "Yes, go ahead")
    expect(page.get_by_text("No schedules yet")).to_be_visible()


def test_a_trigger_is_added_and_fired_by_an_event(page, web, shared_site):
    firing = Firing(shared_site)
    sign_in(page, web)
    for path in ("/events", "/events/notices", "/triggers"):
        visit(page, web, path)
    press(page, "New trigger")
    page.locator("[name=name]").fill(LONG)
    page.get_by_label("A webhook").check()
    expect(page.get_by_label("Name of the secret")).to_be_visible()
    expect(page.get_by_label("Event name")).to_be_hidden()
    page.get_by_label("An event", exact=True).check()
    page.get_by_label("Event name").fill(LONG)
    page.locator("[name=workflow]").select_option("ship")
    page.locator("[name='input.order']").fill("{{ data.order }}")
    check_looks(page)
    press(page, "Add trigger")
    expect(page.get_by_text("Nothing has reached it yet")).to_be_visible()

    visit(page, web, "/events/new")
    page.locator("[name=event]").fill(LONG)
    page.locator("[name=data]").fill(f'{{"order": 7, "text": "{LONG * 3}"}}')
    page.get_by_role("button", name="Send", exact=True).dblclick()
    expect(page.locator(".events tbody tr")).to_have_count(1)
    shared_site.client.send(LONG, key=LONG)
    assert firing.outcomes() == ["started", "bad_mapping"]
    firing.triggers.add("hook", "ship", webhook="github", secret="X" * 64)
    for path in ("/events", "/triggers", "/triggers/hook", f"/triggers/{LONG}"):
        visit(page, web, path)
    press(page, "Retry delivery 2")
    expect(page.locator("#delivery-2")).to_contain_text("queued")


def test_the_chart_leads_to_runs_and_a_waiting_step_is_sent_its_event(page, web, shared_site):
    site = shared_site
    site.client.add(flow(step("a", "echo")))
    sign_in(page, web)
    visit(page, web, "/workflows/job")
    expect(page.get_by_text("No runs in this range")).to_be_visible()

    now, outcomes = site.stores.monitor.now(), ["failed", "cancelled", "done", "done"]
    copies = [(now - n * 7_200_000, n * 100, outcomes[n % 4]) for n in range(300)]
    archive_copies(site, site.start(flow(step("a", "echo"))), copies)
    press(page, "30 days")
    page.wait_for_url("**range=30d*")
    page.get_by_text("As a table").click()
    check_looks(page)
    page.locator(".plot .bar.failed").first.click()
    page.wait_for_url("**/runs?workflow=job&status=failed&since=*")

    site.worker()
    run = site.start(flow({"id": "paid", "waitFor": {"event": "pay"}}))
    until(lambda: run.step("paid").waits_for)
    visit(page, web, f"/runs/{run.id}")
    page.get_by_label("Data for paid").fill('{"cents": 5}')
    press(page, "Send the event to paid")
    assert run.wait(60).output == {"cents": 5}
