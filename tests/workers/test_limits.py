"""Tools' limits across workers, judged from the tools' own ledger."""

import os
from itertools import accumulate

import pytest

from tests.support import flow, statuses, step, until
from tests.support.model_server import ScriptedModel, call, calls

pytestmark = pytest.mark.slow
MANY = "{{ input }}"


def most_at_a_time(site):
    moves = sorted(
        [(one["at"], 1) for one in site.ledger()] + [(one["at"], -1) for one in site.ledger("end")]
    )
    return max(accumulate(move for _, move in moves))


def test_limits_hold_across_workers_for_steps_and_for_agents(shared_site):
    site = shared_site
    with ScriptedModel(
        [calls(*[call("three_at_a_time", seconds=0.1 + n / 100) for n in range(5)]), "Done."]
    ) as model:
        os.environ.update(model.env)
        site.workers(2)
        agent = {
            "id": "agent",
            "content": "Call it.",
            "toolNames": ["three_at_a_time"],
            "needs": [],
        }
        state = site.start(
            flow(step("each", "three_at_a_time", forEach=MANY), agent), [*range(40)]
        ).wait(60)
    assert (state.status, len(site.ledger("end")), most_at_a_time(site)) == ("done", 45, 3)
    assert {call["attempt"] for call in site.ledger()} == {1}

    state = site.start(flow(step("paced", "paced", forEach=MANY)), [*range(8)]).wait(60)
    starts = sorted(item.attempts[0].started_at for item in state.steps[0].subtasks)
    assert (starts[-1] - starts[0]).total_seconds() >= 0.69 and len(site.ledger(run=state.id)) == 8


def test_a_thread_that_timed_out_keeps_its_permit_and_a_killed_worker_frees_its_own(shared_site):
    site = shared_site
    first = site.worker("--concurrency", 1)
    assert (
        site.start(flow(step("stuck", "alone", {"name": "a"}, timeout="100ms", retry=0)))
        .wait(60)
        .status
        == "failed"
    )
    doomed, run = (
        site.start(flow(step(name, "alone", {"name": "b"}))) for name in ("doomed", "next")
    )
    until(lambda: run.state().steps[0].reason == "tool_limit", "the step to be parked")
    assert site.start(flow(step("free", "echo"))).wait(60).status == "done"
    assert doomed.cancel() and statuses(run.state()) == {"next": "pending"}
    site.open("a")
    assert site.began("next")["at"] >= site.ledger("end", step="stuck")[0]["at"]

    first.kill()
    site.worker()
    site.began("next", 2)
    site.open("b")
    assert run.wait(60).status == "done" and "doomed" not in site.calls()
    until(
        lambda: (
            not any(
                "permit" in key or "blocked" in key
                for key in site.stores.server.redis.keys(site.stores.server.key("*"))
            )
        )
    )


def test_waits_rounds_children_and_clean_ups_outlive_a_worker_and_redis(site):
    redis = site.own_redis()
    rounds = {"until": "{{ output == 4 }}", "every": "200ms", "collect": True}
    counting = step("n", "add_one", {"n": "{{ previous or 0 }}", "seconds": 0.2}, repeat=rounds)
    site.client.add(flow(counting, name="counter"))
    steps = [{"id": "sub", "workflow": "counter"}, {"id": "nap", "sleep": "1s", "needs": []}]
    victim = site.worker()
    run = site.start(flow(*steps, step("tidy", "echo", {"value": "{{ sub }}"}, always=True)))
    site.began("n", 2)
    victim.kill()
    redis.restart()
    site.worker()
    assert run.wait(60).output == [1, 2, 3, 4]
    assert (
        len({call["key"] for call in site.ledger(step="n")}) == 4 and len(site.client.runs()) == 2
    )
