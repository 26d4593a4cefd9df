"""Nothing is done twice or out of turn: requests, waits, clean-ups and sub-workflows."""

import os

import pytest

from tests.support import flow, statuses, step, until
from tests.support.api import Api
from tests.support.model_server import ScriptedModel, call
from tests.support.servers import free_port

QUICK = {"limit": 2, "delay": 0}


@pytest.fixture
def api():
    with Api() as api:
        yield api


def request(url, method="POST", retry=QUICK, **args):
    return flow(step("a", "http_request", {"url": url, "method": method, **args}, retry=retry))


@pytest.mark.slow
def test_a_request_whose_effect_is_unknown_is_repeated_only_if_that_is_safe(shared_site, api):
    site, api.answers = shared_site, [(502, {}, b"")]
    site.worker()
    run = site.start(request(api.url))
    assert (run.wait(60).steps[0].reason, len(api.seen)) == ("at_most_once", 1)
    assert "--from a" in run.retry().wait(60).error and len(api.seen) == 1
    assert run.retry(from_step="a").wait(60).status == "failed" and len(api.seen) == 2
    for safe in ({"idempotent": True}, {"headers": {"Idempotency-Key": "k"}}, {"method": "PUT"}):
        api.seen.clear()
        site.start(request(api.url, **safe)).wait(60)
        assert len(api.seen) == 3
    unsent = site.start(request(f"http://127.0.0.1:{free_port()}")).wait(60)
    assert (unsent.steps[0].reason, unsent.steps[0].retries) == ("retry_limit", 2)

    api.answers = [(401, {}, b""), (200, {}, b"")]
    turned_down = site.start(request(api.url))
    assert turned_down.wait(60).status == "failed" and turned_down.retry().wait(60).status == "done"


@pytest.mark.slow
def test_a_post_is_not_sent_again_after_its_worker_is_lost(shared_site, api):
    site, api.answers = shared_site, [(200, {}, None)]
    worker, run = site.worker(), site.start(request(api.url))
    until(lambda: api.seen)
    worker.kill()
    site.worker()
    assert (run.wait(60).steps[0].reason, len(api.seen)) == ("at_most_once", 1)


@pytest.mark.slow
def test_waiting_out_a_retry_after_spends_no_retry_within_the_timeout(shared_site, api):
    site, api.answers = shared_site, [*[(429, {"Retry-After": "0"}, b"")] * 4, (200, {}, b"")]
    site.worker()
    state = site.start(request(api.url, retry=0)).wait(60)
    assert (state.status, state.steps[0].retries, len(api.seen)) == ("done", 0, 5)
    api.answers = [(429, {"Retry-After": "7200"}, b"")]
    assert site.start(request(api.url, retry=0)).wait(60).steps[0].reason == "retry_limit"


def order(charge, **fields):
    return [
        step("reserve", "echo"),
        step("charge", charge, {"name": "g"}, **fields),
        step("ship", "echo"),
        step("refund", "echo", always=True, when="{{ charge is not none }}"),
        step("release", "echo", always=True),
    ]


def has_leases(site):
    server = site.stores.server
    return server.redis.exists(server.key("leases"), server.key("awaited_calls"))


def ledger(site):
    return [one["step"] for one in site.ledger()]


@pytest.mark.slow
@pytest.mark.parametrize("charge", ["gate", "async_charge", "isolated_charge"])
def test_a_clean_up_waits_for_the_cancelled_call_and_sees_its_result(shared_site, charge):
    site = shared_site
    site.worker()
    run = site.start(flow(*order(charge)))
    site.began("charge")
    assert run.cancel() and statuses(run.state())["release"] == "pending"
    site.start(flow(step("other", "echo"), name="other")).wait(60)  # The worker has heard by now.
    site.open("g")
    state = run.wait(60)
    assert ledger(site) == ["reserve", "charge", "other", "refund", "release"]
    assert (state.status, statuses(state)["charge"]) == ("cancelled", "done")
    assert run.retry().wait(60).status == "done" and ledger(site).count("charge") == 1
    assert not has_leases(site)


@pytest.mark.parametrize("ending", ["stopped", "timeout", "second cancel", "lost worker"])
@pytest.mark.slow
def test_a_call_that_does_not_finish_holds_nothing_up_for_ever(shared_site, ending):
    site, worker = shared_site, shared_site.worker()
    tool = "async_gate" if ending == "stopped" else "gate"
    run = site.start(flow(*order(tool, timeout=2 if ending == "timeout" else 600)))
    site.began("charge")
    run.cancel()
    if ending == "second cancel":
        run.cancel()
    elif ending == "lost worker":
        worker.kill()
        site.worker()
    state = run.wait(60)
    assert ledger(site)[2:] == ([] if ending == "second cancel" else ["release"])
    assert state.status == "cancelled" and not has_leases(site)


@pytest.mark.slow
def test_a_clean_up_waits_for_an_item_and_for_a_call_in_a_sub_workflow(shared_site):
    site = shared_site
    site.worker()
    site.client.add(flow(step("charge", "gate", {"name": "g"}, forEach="{{ [1] }}"), name="inner"))
    run = site.start(flow({"id": "a", "workflow": "inner"}, step("release", "echo", always=True)))
    site.began("charge.0")
    child = run.child(until(lambda: run.state().steps[0].child))
    run.cancel()
    site.start(flow(step("other", "echo"), name="other")).wait(60)
    site.open("g")
    assert run.wait(60).status == "cancelled" and ledger(site) == ["charge.0", "other", "release"]
    assert child.state().steps[0].items.done == 1


@pytest.mark.slow
def test_each_call_of_a_sub_workflow_has_its_own_at_most_once_call(shared_site):
    site, script = shared_site, [call("add_once", n=1), "Done."] * 2
    with ScriptedModel(script) as model:
        os.environ.update(model.env)
        site.worker()
        site.client.add(flow({"id": "a", "content": "Add."}, name="inner", toolNames=["add_once"]))
        twice = flow(*({"id": name, "workflow": "inner"} for name in ("first", "second")))
        assert site.start(twice).wait(60).status == "done"
    assert site.calls() == ["a", "a"]


@pytest.mark.slow
def test_a_sub_workflow_is_retried_as_often_as_its_step_says(shared_site):
    site = shared_site
    site.worker()
    site.client.add(flow(step("a", "raises", {"kind": "permanent"}), name="inner"))
    versions = [
        site.client.add(flow({"id": "b", "workflow": "inner", **f})) for f in ({}, {"retry": 3})
    ]
    assert "retry: 3" in site.client.brief("job") and versions[1].version == 2
    calls = []
    for version in versions:
        state = site.client.start(str(version)).wait(60)
        calls.append(len(site.calls(run=state.steps[0].child)))
    assert calls == [1, 4]


def test_an_edit_of_the_order_of_keys_is_a_new_version_only_within_data(shared_site):
    def add(**args):
        return shared_site.client.add(flow(step("a", "write_csv", args))).version

    rows, swapped = [{"name": "a", "age": 1}], [{"age": 1, "name": "a"}]
    assert [add(path="a", rows=rows), add(rows=rows, path="a"), add(path="a", rows=swapped)] == [
        1,
        1,
        2,
    ]
    assert [one.field for one in shared_site.client.diff("job@1", "job@2")] == ["args"]


@pytest.mark.slow
def test_a_failure_that_the_run_went_past_is_reported_and_counted(shared_site):
    site, going_on = shared_site, {"retry": 0, "onError": "continue"}
    site.worker()
    each = step("each", "flaky", {"failures": "{{ item }}"}, forEach="{{ [0, 1, 0] }}", **going_on)
    run = site.start(flow(step("a", "raises", {"kind": "permanent"}, **going_on), each))
    items = run.wait(60).steps[1].items
    assert (items.done, items.failed, items.total) == (2, 1, 3)
    counted = [one.data for one in run.events() if one.type == "progress" and "parent" in one.data]
    assert (counted[-1]["done"], counted[-1]["failed"]) == (2, 1)
    said = site.cli("report").stdout
    assert (
        'step "a": PermanentError: no use' in said and "1 of 3 items failed, such as: Conn" in said
    )
    site.client.get(run.id).retry(from_step="each.1").wait(60)
    assert "items failed" not in site.cli("report").stdout

    skipping = site.start(flow(each | {"onError": "fail"}))
    skipping.wait(60)
    skipping.skip("each.1").wait(60)
    assert "2 of 3 items done, 1 skipped" in site.cli("status", skipping.id).stdout
