"""The API turns down a stale change, and one that loses work until that is confirmed."""

import re

import pytest

from tests.support import flow, step, until

pytestmark = pytest.mark.slow
EACH = step("each", "fails_for", {"value": "{{ item }}", "bad": [1]}, forEach="{{ input }}")


def test_a_refusal_has_its_code_its_effects_and_the_text_that_confirms_them(web, shared_site):
    site = shared_site
    site.worker()
    run = site.start(flow(step("pay", "note"), EACH), [0, 1, 2])
    run.wait(60)
    site.client.add(flow(step("pay", "note", {"value": 2}), EACH))
    [group] = web.api("GET", "failures")
    assert [one["id"] for one in web.all_of("runs", cause=group["cause"])] == [run.id]
    for code, path, body in (
        ("unconfirmed", f"runs/{run.id}/retry", {"version": 2}),
        ("unconfirmed", "retries", {"cause": group["cause"], "version": 2, "confirm": "other"}),
        ("unconfirmed", "workflows/job@2/reject", None),
        ("stale", f"runs/{run.id}/retry", {"expect": {"status": "cancelled"}}),
        ("stale", f"runs/{run.id}/cancel", {"expect": {"finishedAt": None}}),
        ("stale", "retries", {"runs": [run.id], "expect": {"count": 2}}),
        ("stale", "runs", {"workflow": "job", "expect": {"version": 1}}),
        ("unconfirmed", f"runs/{run.id}/steps/each/skip", None),
    ):
        error = web.api("POST", path, body, 409)["error"]
        assert error["code"] == code, path
    assert error["faults"][0]["message"].startswith("2 of the 3 items")
    consent = re.search(r'"confirm": "(\w+)"', error["message"])[1]
    seen = {"finishedAt": web.api("GET", f"runs/{run.id}")["finishedAt"]}
    web.api("POST", f"runs/{run.id}/retry", {"fromStep": "pay", "expect": seen})
    run.wait(60)
    web.api("POST", f"runs/{run.id}/steps/each/skip", {"confirm": consent})
    assert run.wait(60).status == "done" and site.calls().count("pay") == 2

    run = site.start(flow(step("a", "flaky", {"failures": 1}, retry={"limit": 1, "delay": "1h"})))
    until(lambda: run.step("a").next_attempt_at)
    web.api("POST", f"runs/{run.id}/steps/a/try-now")
    assert run.wait(60).output == "worked"


def test_a_step_is_sent_its_event_only_while_it_waits(web, shared_site):
    shared_site.worker()
    run = shared_site.start(flow({"id": "paid", "waitFor": {"event": "pay"}}))
    until(lambda: run.step("paid").waits_for)
    web.api("POST", f"runs/{run.id}/steps/paid/event", {"data": 5}, 202)
    assert run.wait(60).output == 5
    assert web.api("POST", f"runs/{run.id}/steps/paid/event", None, 409)["error"]["code"] == "stale"
    assert [one.action for one in shared_site.client.audit(run=run.id)] == [
        "event.send",
        "run.start",
    ]
