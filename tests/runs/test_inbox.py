"""Events in both kinds of database, and through the loss of Redis. No worker process runs."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.execution.lease import Lease
from runner.runs import inbox
from runner.runs.inbox import Inbox
from runner.state.plan import Plan
from runner.tools import load_registry
from tests.support import flow, until
from tests.support.in_process import make_executor
from tests.support.lossy_redis import LossyRedis

WAIT = {"id": "paid", "waitFor": {"event": "payment", "key": "k"}}
TOKENS = map("w:{}".format, itertools.count(1))


def attempt(site):
    """Execute the next step, and return a function that commits it."""
    claims = site.stores.claims
    claim = claims.claim("default", next(TOKENS)).claim
    executor = make_executor(load_registry(site.stores.settings), site.stores, claims)
    outcome = executor.execute(
        claim, Plan(claims.workflow(claim.plan)), Lease(claims, claim.token, 0)
    )
    return lambda: claims.commit(claim, outcome, "default", None)


def test_of_racing_sends_with_one_id_one_counts(shared_site, database_url):
    shared_site.set(database_url=database_url)
    client = shared_site.client
    with ThreadPoolExecutor(8) as pool:
        sent = [*pool.map(lambda n: client.send("payment", key="k", data=n, id=n % 4), range(32))]
    assert sum(not one.is_repeat for one in sent) == 4
    assert not client.send("refund", id=0).is_repeat, "an id belongs to one name"
    run = shared_site.start(flow(WAIT))
    attempt(shared_site)()
    first = client.inbox("payment")[-1]
    assert run.state().output == first.data and first.taken_by[0].run == run.id


def test_an_event_that_comes_between_the_look_and_the_commit_wakes_the_step(shared_site):
    run = shared_site.start(flow(WAIT))
    commit = attempt(shared_site)
    shared_site.client.send("payment", key="k", data=1)
    commit()
    attempt(shared_site)()
    assert run.state().output == 1


def test_a_step_whose_worker_died_gets_the_same_event_again(shared_site):
    for data in (1, 2):
        shared_site.client.send("payment", key="k", data=data)
    run = shared_site.start(flow(WAIT))
    attempt(shared_site)
    shared_site.stores.claims.retire("w")
    attempt(shared_site)()
    assert run.state().output == 1


@pytest.mark.parametrize("is_noticed", [True, False])
def test_an_announcement_that_redis_loses_is_made_again(site, is_noticed):
    redis, run = LossyRedis(site), site.start(flow(WAIT))
    attempt(site)()
    site.stores.checkpointer.save_all()
    before = redis.snapshot()
    site.client.send("payment", key="k", data=1)
    redis.come_back(None if is_noticed else before)
    if not is_noticed:
        assert run.step("paid").waits_for
        Inbox(site.stores).announce_pending()
    attempt(site)()
    assert run.state().output == 1


def test_an_event_that_is_too_old_does_not_count_and_is_pruned(shared_site, monkeypatch):
    shared_site.set(keep_events="1ms")
    monkeypatch.setattr(inbox, "KEPT_LONGER", 0)
    client, events = shared_site.client, Inbox(shared_site.stores)
    old = client.send("payment", key="k", id="a")
    until(lambda: shared_site.stores.monitor.now() > old.at.timestamp() * 1000 + 5)
    run = shared_site.start(flow(WAIT))
    attempt(shared_site)()
    assert run.step("paid").waits_for and not events.prune(), "it has yet to be announced"
    events.announce_pending()
    assert events.prune() and client.inbox() == []
    assert client.send("payment", key="k", id="a").number > old.number
