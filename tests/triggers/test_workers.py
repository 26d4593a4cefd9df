"""Triggers on real workers, and through the web server and the command line."""

import os
from pathlib import Path

import pytest

from tests.support import flow, step, until
from tests.support.site import Site
from tests.support.triggering import ORDER, SECRET, signed
from tests.support.web import Web

MORE_TOOLS = """

from runner import Client


@tool
def send_event(event: str):
    with Client() as client:
        client.send(event)


@tool(isolated=True)
def start_run(workflow: str):
    with Client() as client:
        client.start(workflow)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, redis_url):
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.set(redis_url=redis_url, redis_prefix=f"test-{os.urandom(6).hex()}")
        site.set(secret_hook=SECRET, max_hops=2, max_webhook_bytes=200, max_webhooks_per_minute=2)
        site.write("tools.py", Path("tools.py").read_text() + MORE_TOOLS)
        site.client.add(ORDER)
        site.client.add(flow(step("say", "echo", {"value": "{{ input }}"})))
        site.client.triggers.add("first", "job", event="unused")
        site.worker()
        yield site


def latest(site, trigger, outcome):
    return until(lambda: site.client.triggers.deliveries(trigger, outcome=outcome), outcome)[0]


def hops_until_the_loop_ends(site, trigger):
    assert latest(site, trigger, "failed").reason == "loop"
    return [(one.hops, one.outcome) for one in site.client.triggers.deliveries(trigger)][::-1]


@pytest.mark.slow
def test_a_loop_through_a_child_run_and_its_tool_ends(site):
    site.client.add(flow(step("tell", "send_event", {"event": "again"}), name="inner"))
    site.client.add(flow({"id": "child", "workflow": "inner"}, name="outer"))
    site.client.triggers.add("again", "outer", event="again")
    site.client.send("again")
    assert hops_until_the_loop_ends(site, "again") == [
        (1, "started"),
        (2, "started"),
        (3, "failed"),
    ]


@pytest.mark.slow
def test_a_loop_through_a_run_that_a_tool_starts_ends(site):
    site.client.add(flow(step("a", "echo"), name="one"))
    site.client.add(flow(step("a", "start_run", {"workflow": "one"}), name="two"))
    site.client.triggers.add("round", "two", after="one")
    site.client.start("one")
    assert hops_until_the_loop_ends(site, "round") == [
        (1, "started"),
        (2, "started"),
        (3, "failed"),
    ]


def test_a_failure_is_delivered_with_its_error_and_the_items_of_a_block_are_not(site):
    block = {"id": "each", "forEach": "{{ [1, 2] }}", "steps": [step("a", "echo")]}
    fail = step("b", "raises", {"kind": "permanent", "text": "{{ each }}"})
    site.client.add(flow(block, fail, name="failing"))
    site.client.triggers.add(
        "told", "job", after="failing", outcomes=["done", "failed"], input="{{ run.error }}"
    )
    state = site.client.start("failing").wait(60)
    assert site.client.get(latest(site, "told", "started").run).wait(60).output == state.error
    assert len(site.client.triggers.deliveries("told")) == 1


@pytest.mark.slow
def test_a_large_run_is_delivered_with_its_input_and_output(site):
    items = step("all", "echo", {"value": "{{ item }}"}, forEach="{{ input }}", concurrency=20)
    wait = {"id": "go", "waitFor": {"event": "go", "key": "large"}, "needs": ["all"]}
    site.client.add(flow(items, wait, name="large", output="{{ all | sum }}"))
    site.client.triggers.add(
        "sum", "job", after="large", input=["{{ run.input | length }}", "{{ data }}"]
    )
    run = site.client.start("large", [1] * 500)
    until(lambda: run.step("go").waits_for)
    site.stores.checkpointer.save_all()
    site.client.send("go", key="large")
    assert site.client.get(latest(site, "sum", "started").run).wait(60).output == [500, 500]
    assert len(site.client.triggers.deliveries("sum")) == 1


@pytest.mark.slow
def test_a_webhook_over_http_wakes_a_waiting_run(site):
    run = site.start(flow({"id": "w", "waitFor": {"event": "shipped", "key": "7"}}, name="waits"))
    with Web(site) as web, web.stranger() as sender:

        def post(body, status, path="/hooks/carrier", **options):
            headers, content = signed("standard", body, **options)
            reply = sender.post(path, headers=headers, content=content)
            assert reply.status_code == status, reply.text
            return reply

        hook = {"webhook": "standard", "secret": "HOOK", "send": "shipped", "key": "{{ data.id }}"}
        assert web.api("PUT", "triggers/carrier", hook)["path"] == "/hooks/carrier"
        assert post({"id": 7}, 202).json()["isRepeat"] is False
        assert post({"id": 7}, 202).json()["isRepeat"] is True
        assert run.wait(60).output == {"id": 7}

        assert web.post("/hooks/carrier", json={"id": 7}).status_code == 401  # With the token.
        assert post({}, 401, secret="whsec_b3RoZXI=").json()["error"]["code"] == "unauthorized"
        assert "BRIEFRUN_MAX_WEBHOOK_BYTES" in post("x" * 200, 413).text
        assert sender.post("/hooks/carrier", content=iter([b"x" * 150] * 2)).status_code == 413
        post({}, 404, "/hooks/first")
        assert sender.get("/hooks/carrier").status_code == 405
        post({}, 404, "/hooks/%2e%2e/api/triggers/first/pause")
        assert web.api("POST", "triggers/carrier/pause")["paused"]
        post({"id": 8}, 202, id="2")
        assert int(post({"id": 9}, 429, id="3").headers["retry-after"]) > 0

        found = web.all_of("deliveries", trigger="carrier", limit=1)
        assert [(one["outcome"], one["reason"]) for one in found] == [
            ("skipped", "paused"),
            ("sent", None),
        ]
        web.api("POST", "triggers/carrier/resume")
        assert web.api("POST", "triggers/carrier/retry") == []
        assert web.api("POST", "triggers/carrier/retry", {"paused": True}) == [found[0]["number"]]
        until(lambda: len(web.all_of("deliveries", trigger="carrier", outcome="sent")) == 2)
        assert "carrier" in [one["name"] for one in web.all_of("triggers", limit=1)]
        web.api("DELETE", "triggers/carrier", status=204)
        web.api("GET", "triggers/carrier", status=404)
    assert SECRET not in (log := web.server.log.read_text()) and "Traceback" not in log


@pytest.mark.slow
def test_the_commands(site):
    add = ("trigger", "add", "cli", "ship", "--event", "sold", "--when", "data.n > 0")
    assert (
        site.cli(*add, "-i", "order={{ data.n }}").stdout == "cli starts ship on the event sold.\n"
    )
    for n in (0, 5):
        site.client.send("sold", data={"n": n})
    run = site.client.get(latest(site, "cli", "started").run)
    assert run.wait(60).output == 5
    shown = site.cli("trigger", "show", "cli").stdout
    assert f"run {run.id}, done" in shown and "skipped: condition" in shown
    [skipped] = site.json("trigger", "deliveries", "cli", "--outcome", "skipped")
    assert site.cli("trigger", "retry", "cli", skipped["number"]).stdout == "Queued 1 delivery.\n"
    assert "It is paused." in site.cli("trigger", "pause", "cli").stdout
    assert " paused " in site.cli("trigger", "list").stdout
    assert not site.json("trigger", "resume", "cli")["paused"]
    site.cli("trigger", "remove", "cli")
    assert "no trigger 'cli'" in site.cli("trigger", "pause", "cli", status=2).stderr
