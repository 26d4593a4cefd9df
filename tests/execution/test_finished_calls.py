"""A clean-up waits for the calls before it, and sees the results of those that finished."""

import json
import os
from pathlib import Path

import pytest

from tests.support import flow, statuses, step, told, until
from tests.support.model_server import ScriptedModel, call

REFUND = step("refund", "echo", {"value": "{{ ch }}"}, always=True, when="{{ ch is not none }}")
TWO_ROUNDS = {"until": "{{ previous is not none }}"}


def gate(id="ch", **fields):
    return step(id, "gate", {"name": "g"}, **fields)


def ledger(run):
    entries = map(json.loads, Path("ledger.jsonl").read_text().splitlines())
    return [f"{one['what']} {one['step']}" for one in entries if one["run"] == run.id]


def finish_calls(site, run):
    """Open the gate once the worker has had its chance to stop a call or start a clean-up."""
    site.start(flow(step("other", "echo"), name="other")).wait(60)
    assert statuses(run.state())["refund"] == "pending"
    site.open("g")
    return run.wait(60)


def start(site, *steps, calls=1):
    site.worker()
    run = site.start(flow(*steps))
    until(lambda: len(site.ledger()) >= calls, "the calls to begin")
    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "begun", "status", "seen", "calls_in_all"),
    [
        ({"forEach": "{{ [1, 2] }}"}, 2, "done", [1, 1], 2),
        ({"forEach": "{{ [1, 2, 3] }}", "concurrency": 2}, 2, "cancelled", [1, 1, None], 3),
        ({"repeat": TWO_ROUNDS}, 1, "cancelled", 1, 2),
        ({"repeat": TWO_ROUNDS | {"collect": True}}, 1, "cancelled", [1], 2),
        ({"repeat": TWO_ROUNDS | {"collect": "{{ [output, 5] }}"}}, 1, "cancelled", [1, 5], 2),
        ({"repeat": TWO_ROUNDS, "forEach": "{{ [1, 2] }}"}, 2, "cancelled", [1, 1], 4),
    ],
)
def test_it_sees_the_items_and_rounds_that_finished_and_none_is_called_again(
    shared_site, fields, begun, status, seen, calls_in_all
):
    run = start(shared_site, gate(**fields), REFUND, calls=begun)
    run.cancel()
    state = finish_calls(shared_site, run)
    assert (state.status, state.steps[0].status) == ("cancelled", status)
    assert state.steps[1].output == seen and ledger(run)[-1] == "begin refund"
    assert run.retry().wait(60).status == "done"
    assert len(shared_site.ledger("end")) == calls_in_all


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inner", "fields", "begun", "seen"),
    [
        (flow(gate("in")), {}, 1, 1),
        (
            flow(gate("in"), {"id": "v", "value": "{{ steps['in'] + 1 }}"}, output=["{{ v }}"]),
            {},
            1,
            [2],
        ),
        (flow(gate("in", forEach="{{ [1, 2] }}")), {}, 2, [1, 1]),
        (flow(gate("in")), {"forEach": "{{ [1, 2] }}"}, 2, [1, 1]),
    ],
)
def test_a_sub_workflow_whose_last_call_finishes_is_done(shared_site, inner, fields, begun, seen):
    shared_site.client.add(inner | {"name": "inner"})
    run = start(shared_site, {"id": "ch", "workflow": "inner", **fields}, REFUND, calls=begun)
    run.cancel()
    state = finish_calls(shared_site, run)
    assert [(one.status, one.output) for one in state.steps] == [("done", seen)] * 2
    assert {one.status for one in shared_site.client.runs(workflow="inner")} == {"done"}


@pytest.mark.slow
def test_a_cancelled_sub_workflow_begins_no_further_call_or_round(shared_site):
    site = shared_site
    site.client.add(flow(gate("first"), step("second", "echo"), name="longer"))
    site.client.add(flow(gate("only"), name="short"))
    longer = {"id": "longer", "workflow": "longer"}
    rounds = {"id": "ch", "workflow": "short", "repeat": TWO_ROUNDS, "needs": []}
    run = start(site, longer, rounds, REFUND | {"needs": ["longer"]}, calls=2)
    run.cancel()
    state = finish_calls(site, run)
    assert [one.status for one in state.steps] == ["cancelled", "cancelled", "done"]
    assert (state.steps[1].rounds, state.steps[2].output) == (1, 1)
    assert sorted(site.calls()) == ["first", "only", "other", "refund"]


@pytest.mark.slow
def test_a_clean_up_can_go_through_the_items_that_finished_before_a_failure(shared_site):
    charge = step("ch", "flaky", {"failures": "{{ item }}"}, forEach="{{ [0, 1] }}", retry=0)
    each = {"forEach": "{{ ch }}", "where": "{{ item is not none }}"}
    run = start(shared_site, charge, REFUND | each | {"args": {"value": "{{ [item, ch] }}"}})
    assert run.wait(60).steps[1].output == [["worked", ["worked", None]]]


@pytest.mark.parametrize(
    ("charge", "skipped", "output", "cancels_first", "seen"),
    [
        (gate(), "ch", None, False, 1),
        (gate(), "ch", 7, False, 7),
        (gate(), "ch", None, True, 1),
        (gate(always=True), "ch", None, False, 1),
        (gate(forEach="{{ [1] }}"), "ch", None, False, [1]),
        (gate(forEach="{{ [1] }}"), "ch.0", None, False, [1]),
        ({"id": "ch", "workflow": "inner"}, "ch", None, False, 1),
    ],
)
@pytest.mark.slow
def test_it_waits_for_a_skipped_call_too(shared_site, charge, skipped, output, cancels_first, seen):
    site = shared_site
    site.client.add(flow(gate(), name="inner"))
    run = start(site, charge, step("next", "echo", {"value": "{{ [ch] }}"}), REFUND)
    if cancels_first:
        run.cancel()
    run.skip(skipped, output)
    state = finish_calls(site, run)
    assert state.steps[2].output == seen
    assert site.ledger("end")[0]["at"] < site.ledger(step="refund")[0]["at"]
    if not cancels_first:
        given = [None] if skipped == "ch.0" else output
        assert (state.status, state.steps[1].output) == ("done", [given])


@pytest.mark.slow
def test_a_skip_waits_for_nothing_if_no_clean_up_follows(shared_site):
    run = start(shared_site, gate(always=True), step("next", "echo"))
    assert run.skip("ch").wait(60).status == "done"


@pytest.fixture
def model(shared_site):
    with ScriptedModel() as server:
        os.environ.update(server.env)
        yield server


@pytest.mark.parametrize("tool", ["gate_once", "async_charge", "isolated_charge"])
@pytest.mark.slow
def test_an_agents_call_runs_to_its_end_and_is_recorded(shared_site, model, tool):
    model.play([call(tool, name="g"), "Charged."])
    agent = {"id": "ch", "content": "Charge.", "toolNames": [tool]}
    run = start(shared_site, agent, step("refund", "echo", always=True))
    run.cancel()
    assert finish_calls(shared_site, run).status == "cancelled"
    ends = [one.data for one in run.events() if one.type == "tool_end"]
    assert [(one["tool"], one["outcome"]) for one in ends] == [(tool, "done"), ("echo", "done")]
    assert len(model.requests) == 1
    assert run.retry().wait(60).steps[0].output == "Charged."
    assert shared_site.calls(step="ch") == ["ch"]


@pytest.mark.slow
def test_an_agents_call_that_changes_nothing_is_still_interrupted(shared_site, model):
    model.play([call("async_gate", name="g")])
    agent = {"id": "ch", "content": "Look.", "toolNames": ["async_gate"]}
    run = start(shared_site, agent, step("refund", "echo", always=True))
    run.cancel()
    run.wait(60)
    assert ledger(run) == ["begin ch", "interrupted ch", "begin refund"]


@pytest.mark.slow
def test_a_model_that_cleans_up_sees_a_result_that_was_never_judged(shared_site, model):
    model.play(["Refunded."])
    refund = {"id": "refund", "content": "Refund.", "always": True}
    run = start(shared_site, gate(judge="It is a charge."), refund)
    run.cancel()
    assert finish_calls(shared_site, run).steps[1].output == "Refunded."
    assert "- ch: 1" in told(model.requests[0])
