"""The Lua transitions, on a real server."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.execution.lease import Lease
from runner.state.claimed import Outcome
from runner.state.claims import Claims
from runner.state.hash_storage import LeaseLost, RunStorage
from runner.state.snapshot import Report, Usage
from runner.workflow import ToolSpec
from tests.support import chain, flow, step, until

DONE = Outcome("done", "1")


def wide(count):
    return flow(*(step(f"s{n}", "echo", needs=[]) for n in range(count)))


def test_a_claim_and_a_commit_give_the_same_answer_when_sent_again(stores, start):
    first, _ = sorted(start(chain(2), 2))
    next_step = stores.claims.claim("default", "w:1")
    assert stores.claims.claim("default", "w:1") == next_step
    answer = stores.claims.commit(next_step.claim, DONE, "default", "w:2")
    assert answer[0] and answer[1].claim
    before = stores.todos.journal(first, 0)
    assert stores.claims.commit(next_step.claim, DONE, "default", "w:2") == answer
    assert stores.todos.journal(first, 0) == before


def after_one_step(stores, **wishes):
    """Commit the oldest step. Returns its run, and the claim that the slot is given next."""
    claim = stores.claims.claim("default", "w:1").claim
    accepted, next_step = stores.claims.commit(claim, DONE, "default", "w:2", **wishes)
    assert stores.claims.commit(claim, DONE, "default", "w:2", **wishes) == (accepted, next_step)
    return claim.run, next_step.claim


@pytest.mark.parametrize(
    ("length", "wishes", "keeps_to_it"),
    [
        (16, {}, True),
        (16, {"any_run": False}, True),
        (17, {}, False),
        (2, {"same_run": False}, False),
    ],
)
def test_a_slot_finishes_a_short_run_first_while_a_long_one_gives_way(
    stores, start, length, wishes, keeps_to_it
):
    runs = start(chain(length), 2)
    created = stores.todos.header(runs[0]).created_at
    until(lambda: stores.monitor.now() > created)
    run, given = after_one_step(stores, **wishes)
    assert (given.run == run, given.step) == (keeps_to_it, "s2" if keeps_to_it else "s1")


def test_keeping_to_a_run_stores_what_going_by_the_queue_does(stores, start):
    def stored(same_run):
        start(flow(*chain(2)["steps"], step("beside", "echo", needs=["s1"], queue="other")))
        run, given = after_one_step(stores, same_run=same_run)
        fields, journal = stores.todos.snapshot(run).fields, stores.todos.journal(run, 0)[1]
        header = stores.todos.header(run).model_dump(include={"status", "active"})
        entries = [json.loads(entry) | {"at": 0} for entry in journal]
        ready = stores.worker_registry.backlog()
        stores.todos.cancel(run)
        return sorted(fields), header, entries, ready, given.step, given.outputs, given.todo.met

    assert stored(same_run=True) == stored(same_run=False)


def test_a_slot_keeps_to_no_run_in_another_queue_or_past_a_tools_limit(stores, start):
    start(flow(step("a", "echo"), step("b", "echo", queue="other")))
    assert after_one_step(stores)[1] is None
    limited = Claims(stores.server, stores.settings, [ToolSpec(name="scarce", concurrency=1)])
    assert limited.take_permit("scarce", "v:1") == 0
    [run] = start(flow(step("a", "echo"), step("b", "scarce")))
    assert not limited.commit(limited.claim("default", "w:3").claim, DONE, "default", "w:4")[
        1
    ].claim
    assert stores.todos.todo(run, "b").reason == "tool_limit"


def test_a_result_after_a_cancel_is_rejected(stores, start):
    [run] = start(chain(2))
    claim = stores.claims.claim("default", "w:1").claim
    stores.todos.cancel(run)
    assert stores.claims.commit(claim, DONE, "default", "w:2") == (False, (None, None))
    snapshot = stores.todos.snapshot(run)
    assert (snapshot.header.status, snapshot.todo("s1").status) == ("cancelled", "cancelled")
    assert snapshot.output("s1") is None


def test_a_lease_that_has_run_out_commits_until_its_step_is_rescued(stores, start):
    expiring = Claims(stores.server, stores.settings.model_copy(update={"lease": 0}))
    [run] = start(chain(2))
    assert expiring.commit(expiring.claim("default", "w:1").claim, DONE, "default", None)[0]

    late = expiring.claim("default", "w:2").claim
    with ThreadPoolExecutor(8) as rescuers:
        rescued = list(rescuers.map(lambda _: stores.claims.rescue(), range(8)))
    assert sorted(rescued) == [[]] * 7 + [[f"{run}/s2"]]
    successor = stores.claims.claim("default", "v:1").claim
    assert not expiring.commit(late, Outcome("done", '"late"'), "default", None)[0]
    assert stores.claims.commit(successor, DONE, "default", None)[0]
    snapshot = stores.todos.snapshot(run)
    assert (snapshot.output("s2"), snapshot.todo("s2").crashes) == (1, 1)


def test_a_silent_worker_keeps_its_step_while_it_is_subscribed(stores, start):
    [run] = start(chain(1))
    stores.claims.claim("default", "w:1")
    with stores.server.subscription("worker", "w"):
        assert stores.claims.rescue(silence=0) == []
    until(lambda: not stores.server.redis.pubsub_channels(stores.server.key("worker", "w")))
    assert stores.claims.rescue(silence=600) == []
    assert stores.claims.rescue(silence=0) == [f"{run}/s1"]


def test_a_heartbeat_renews_only_the_leases_it_names_and_reports_lost_ones(stores, start):
    expiring = Claims(stores.server, stores.settings.model_copy(update={"lease": 0}))
    [run] = start(wide(2))
    kept, dropped = (expiring.claim("default", f"w:{n}").claim for n in (1, 2))
    reply = stores.claims.heartbeat("w", [kept.token, "w:9"], [], 0, False)
    assert reply.lost == ["w:9"]
    assert stores.claims.rescue() == [f"{run}/{dropped.step}"]


def test_a_worker_frozen_since_its_claim_does_not_call_the_tool_of_a_rescued_step(stores, start):
    start(chain(1))
    lease = Lease(stores.claims, stores.claims.claim("default", "w:1").claim.token, asked_at=0)
    assert lease.is_valid()
    stores.claims.retire("w")
    assert not lease.is_valid()


def test_a_note_that_is_sent_again_counts_once_and_one_from_a_lost_attempt_is_refused(
    stores, start
):
    [run] = start(chain(1))
    claim = stores.claims.claim("default", "w:1").claim
    storage = RunStorage(stores.server, claim, lambda call: (call(), call())[1])
    storage.append("said", "hello", [("tool_start", {})], Usage(model_calls=1))
    header, entries = stores.todos.journal(run, 0)
    assert (header.model_calls, sum("tool_start" in entry for entry in entries)) == (1, 1)

    stores.claims.retire("w")
    with pytest.raises(LeaseLost):
        storage.append("said", "late")
    assert stores.todos.start_child(claim, ["null"], call="1.1", most=5).result == "rejected"
    assert storage.lines("said") == ["hello"]


def test_a_step_in_a_back_off_is_not_offered_before_its_time(stores, start):
    start(chain(1))
    claim = stores.claims.claim("default", "w:1").claim
    failure = Outcome("failed", report=Report(error="x"), reason="backoff", retry_in=3600)
    _, next_step = stores.claims.commit(claim, failure, "default", "w:2")
    assert next_step.claim is None and 3000 < next_step.due_in <= 3600


def test_racing_slots_never_share_a_step(stores, start):
    start(wide(200))
    claims, line = stores.claims, threading.Barrier(8)

    def claim_all(slot):
        line.wait()
        offers = (claims.claim("default", f"w{slot}:{n}").claim for n in range(200))
        return [claim.step for claim in offers if claim]

    with ThreadPoolExecutor(8) as slots:
        taken = [name for names in slots.map(claim_all, range(8)) for name in names]
    assert len(taken) == len(set(taken)) == 200


def test_a_backlog_queues_a_bounded_number_of_messages(stores, start):
    start(chain(1), 2000)
    assert stores.server.redis.llen(stores.server.key("celery", "default")) == 256
    assert stores.worker_registry.backlog() == {"default": 2000}


def test_a_cancel_stops_commits_at_once_and_housekeeping_finishes_it_if_its_caller_dies(
    stores, start
):
    [run] = start(wide(1200))
    claims = [stores.claims.claim("default", f"w:{n}").claim for n in range(3)]
    assert stores.server.call_only("cancel", run=run).answer["unsettled"]
    assert not any(stores.claims.commit(claim, DONE, "default", None)[0] for claim in claims)
    [answer] = stores.server.call_only("claim", queue="default", tokens=["w:9"]).answer["answers"]
    assert "claim" not in answer
    assert stores.todos.header(run).phase == "closing"

    stores.todos.settle()
    snapshot = stores.todos.snapshot(run)
    assert snapshot.header.status == "cancelled"
    assert {snapshot.todo(f"s{n}").status for n in range(1200)} == {"cancelled"}
    assert stores.worker_registry.backlog() == {}


def test_listing_pages_through_runs_created_in_one_millisecond(stores, start):
    runs = start(chain(1), 1300)
    assert sorted(header.id for header in stores.todos.newest_first()) == sorted(runs)


def test_a_call_that_ends_before_a_long_cancel_reaches_its_step_is_not_lost(stores, start):
    steps = [step("a", "echo", queue="other"), step("charge", "echo", needs=[])]
    [run] = start(flow(*steps, step("refund", "echo", always=True)))
    claim = stores.claims.claim("default", "w:1").claim
    assert stores.server.call_only("cancel", run=run).answer["unsettled"]
    assert stores.claims.commit(claim, Outcome("done", "7"), "default", None)[0]
    assert stores.todos.snapshot(run).output("charge") == 7
    assert stores.claims.claim("default", "w:2").claim.step == "refund"
