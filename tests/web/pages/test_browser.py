"""The dashboard in Chromium, under `briefrun up`."""

import signal

import pytest
from playwright.sync_api import expect

from tests.support import flow, step, until
from tests.support.browser import check_looks, press
from tests.support.web import TOKEN, Web

BRIEF = """# Nightly sync

## Inputs
- rows (integer): How many to copy.

## Steps
1. Fetch them. `fetched = gate(name="fetch")`
2. Store them. `stored = fails_until(name="database")`
   - retry: 0
3. Count them. `total = add_one(n=rows)`
"""

pytestmark = pytest.mark.slow


def test_sign_in_approve_start_watch_it_fail_retry_and_finish(site, page):
    site.client.propose(site.write("brief.md", BRIEF))
    with Web(site, "up", "--port", 0) as web:
        page.goto(web.url)
        for token in ("wrong", TOKEN):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(
                page.get_by_text("not a valid token" if token == "wrong" else "was proposed")
            ).to_be_visible()
        press(page, "Review nightly-sync@1")
        press(page, "Approve")
        expect(page.get_by_text("nightly-sync@1 is current.")).to_be_visible()
        page.get_by_label("rows").fill("41")
        press(page, "Start")

        expect(page.locator("#step-fetched").get_by_label("in progress")).to_be_visible()
        page.evaluate("window.neverReloaded = true")
        site.open("fetch")
        expect(page.locator("#status")).to_have_text("failed")
        expect(page.locator("#trouble-stored")).to_contain_text("database is not fixed")
        assert page.evaluate("window.neverReloaded")
        site.open("database")
        press(page, "Retry")
        expect(page.locator("#status")).to_have_text("done")
        expect(page.locator("#values")).to_contain_text("42")
        assert site.calls() == ["fetched", "stored", "stored", "total"]

        for path in (
            page.url,
            f"{page.url}/steps/stored",
            web.url,
            f"{web.url}/runs",
            f"{web.url}/workflows/nightly-sync",
        ):
            page.goto(path)
            check_looks(page)
        page.context.clear_cookies()
        page.goto(web.link)
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()


def test_a_refresh_keeps_what_is_typed_and_an_outage_passes(site, page):
    server = site.own_redis()
    with Web(site, "up", "--port", 0) as web:
        site.client.add(flow({"id": "ok", "approval": "Send {{ input }}?"}))
        first = site.client.start("job", "first")
        until(site.client.approvals)
        second = site.client.start("job", "second")
        page.goto(web.link)
        page.locator(f"#ask-{second.id}-ok").get_by_label("Note").press_sequentially("Half a")
        first.cancel()
        expect(page.get_by_text("Send first?")).to_be_hidden()
        page.keyboard.type(" thought")
        press(page, "Approve")
        assert second.wait(60).output == {"approved": True, "note": "Half a thought"}

        expect(page.locator("#flash")).to_contain_text(second.id[:8])
        server.kill()
        expect(page.locator("#stale")).to_be_visible()
        page.goto(f"{web.url}/runs")
        expect(page.get_by_role("heading", name="A store does not answer")).to_be_visible()
        server.start()
        page.get_by_label(f"Select {first.id}").check()
        press(page, "Retry selected")
        expect(page.get_by_text("Retrying 1 run.")).to_be_visible()


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGTERM", "SIGKILL"])
def test_up_lets_its_steps_finish_and_leaves_nothing_behind(site, ending):
    with Web(site, "up", "--port", 0) as web:
        run = site.start(flow(step("a", "gate", {"name": "a"})))
        site.began("a")
        if ending == "Ctrl-C":
            web.server.signal(signal.SIGINT)
        else:
            web.server.process.send_signal(signal.Signals[ending])
        web.server.said("finishing the steps in progress")
        site.open("a")
        assert web.server.process.wait(60) == (-9 if ending == "SIGKILL" else 0)
    until(lambda: run.state().status == "done")
    assert run.state().steps[0].crashes == 0
    site.client.close()
    until(lambda: not site.processes(), "every process to end")
