"""Many commits, or many claims, in one script."""

import pytest

from runner.state.claimed import Outcome
from runner.state.claims import Commit, CommitError
from runner.state.snapshot import Report
from tests.support import chain, flow, step


def claim_all(stores, worker="w"):
    found, _ = stores.claims.claim_share("default", [f"{worker}:{n}" for n in range(100)])
    return [one.claim for one in found if one.claim]


def commits_of(claims, outcome=lambda claim: Outcome("done", claim.input)):
    return [Commit(one, outcome(one), "default", f"w:{n}") for n, one in enumerate(claims, 1000)]


@pytest.fixture
def runs(shared_site):
    shared_site.client.add(chain(2))
    return shared_site.client.start_many("chain", range(12))


def test_each_commit_gets_its_own_next_step_and_a_repeat_gets_the_same(shared_site, runs):
    stores = shared_site.stores
    commits = commits_of(claims := claim_all(stores))
    assert claim_all(stores) == claims
    replies = stores.claims.commit_some(commits)
    assert [
        (accepted, claim.run, claim.step, claim.outputs) for accepted, (claim, _) in replies
    ] == [(True, run.id, "s2", {"s1": str(n)}) for n, run in enumerate(runs)]
    assert stores.claims.commit_some(commits) == replies
    leases = stores.server.redis.zrange(stores.server.key("leases"), 0, -1)
    assert set(leases) == {commit.next_token for commit in commits}


def test_reports_and_logs_stay_with_their_commits(shared_site, runs):
    def outcome(claim):
        if (n := int(claim.input)) % 2:
            claim.log.add("info", f"line of {n}")
        if n % 3:
            return Outcome("done", claim.input)
        return Outcome("failed", report=Report(error=f"no {n}"), reason="permanent")

    shared_site.stores.claims.commit_some(commits_of(claim_all(shared_site.stores), outcome))
    for n, run in enumerate(runs):
        first = run.state().steps[0]
        assert (first.output, first.error) == ((n, None) if n % 3 else (None, f"no {n}"))
        assert first.attempts[0].log == [f"line of {n}"] * (n % 2)


def test_a_cancelled_run_and_a_damaged_one_leave_the_others_alone(shared_site, runs):
    stores = shared_site.stores
    commits = commits_of(claim_all(stores))
    runs[3].cancel()
    stores.server.redis.hset(stores.server.run_key("run", runs[5].id), "todo:s2", "{")
    replies = stores.claims.commit_some(commits)
    assert isinstance(replies.pop(5), CommitError) and not replies.pop(3).accepted
    others = [n for n in range(12) if n not in (3, 5)]
    assert [reply.next_step.claim.outputs for reply in replies] == [{"s1": str(n)} for n in others]
    assert [stores.todos.todo(runs[n].id, "s1").status for n in others] == ["done"] * 10


def test_a_script_stops_when_its_room_is_used_up(shared_site):
    wide = [step(f"after{n}", "echo", {"value": "{{ first }}"}) for n in range(100)]
    shared_site.client.add(flow(step("first", "echo"), *wide))
    shared_site.client.start_many("job", [None] * 10)
    commits = commits_of(claim_all(shared_site.stores))
    assert 0 < len(shared_site.stores.claims.commit_some(commits)) < len(commits) == 10


def test_a_worker_leaves_most_of_a_queue_to_the_others(shared_site, runs):
    stores = shared_site.stores
    for worker in "vw":
        stores.claims.heartbeat(worker, [], [], 0, False)
    assert [len(claim_all(stores, worker)) for worker in "vwx"] == [2, 2, 1]


def test_a_repeated_claim_gives_the_steps_after_one_that_was_cancelled(shared_site):
    shared_site.client.add(chain(1))
    first, *_ = shared_site.client.start_many("chain", range(4))
    claims = claim_all(shared_site.stores)
    first.cancel()
    assert claim_all(shared_site.stores) == claims[1:] != []


def test_a_large_value_that_is_missing_holds_up_no_commit(shared_site):
    stores, redis = shared_site.stores, shared_site.stores.server.redis
    shared_site.client.add(
        flow(step("a", "echo"), step("b", "echo", {"value": "{{ [a, input] }}"}))
    )
    shared_site.client.start_many("job", ["x" * 300_000, "small"])
    commits = commits_of(claim_all(stores))
    redis.delete(*redis.keys(stores.server.key("value", "*")))
    large, small = (reply.next_step.claim for reply in stores.claims.commit_some(commits))
    assert (large.has_references, small.has_references, small.input) == (True, False, '"small"')
