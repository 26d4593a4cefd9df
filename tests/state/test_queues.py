"""Whose turn it is: fairness, priorities, delayed starts and a workflow's `concurrency`."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest

from runner import InputError
from runner.runs.archiving import archive_batch
from runner.state.claimed import Outcome
from runner.state.snapshot import ItemList, Report
from tests.support import chain, flow, step, until
from tests.support.lossy_redis import LossyRedis

DONE, FAILED = Outcome("done", "1"), Outcome("failed", report=Report(error="no"))
ONE = step("a", "echo")
BY_CUSTOMER = flow(ONE, concurrency={"key": "{{ input }}", "limit": 1})
TOKENS = map("w:{}".format, itertools.count(1))


@pytest.fixture
def site(shared_site):
    return shared_site


def claim(site):
    """Asks again if told to, as a slot does: a claim may only have queued more items."""
    found = site.stores.claims.claim("default", next(TOKENS))
    return claim(site) if not found.claim and found.due_in == 0 else found.claim


def claim_all(site):
    return list(iter(lambda: claim(site), None))


def commit(site, claimed, outcome=DONE, token=None):
    return site.stores.claims.commit(claimed, outcome, "default", token)[1].claim


def test_a_workflow_does_not_wait_behind_the_backlog_of_another(site):
    site.client.start_many(site.client.add(chain(1)).name, range(300))
    small = site.start(flow(ONE))
    assert small.id in [claim(site).run for _ in range(2)]


def test_a_run_does_not_wait_behind_the_items_of_another_of_its_workflow(site):
    each = flow(step("each", "echo", forEach="{{ input }}", concurrency=200))
    site.start(each, [])
    items = ItemList(total=200, digest="", most_bytes=999)
    commit(site, claim(site), Outcome("waiting", reason="items", items=items))
    small = site.start(each, [])
    assert small.id in [claim(site).run for _ in range(2)]


def test_a_slot_leaves_its_run_for_a_higher_priority_and_then_finishes_that_run_first(site):
    name = site.client.add(chain(2)).name
    first = site.client.start(name, 0)
    working = claim(site)
    low, normal, high = (site.client.start(name, 0, priority=n) for n in (-1, None, 100))
    order = [commit(site, working, token=next(TOKENS)), *claim_all(site)]
    assert [one.run for one in order] == [high.id, first.id, normal.id, low.id]


def test_a_workflow_may_have_a_priority_which_a_start_overrides(site):
    urgent = flow(ONE, priority=5)
    name = site.client.add(urgent).name
    assert [site.client.start(name, priority=n).summary().priority for n in (None, 0)] == [5, 0]


def test_a_delayed_run_is_pending_until_its_time(site):
    name = site.client.add(flow(ONE)).name
    time = datetime.now(UTC).replace(microsecond=0) + timedelta(days=2)
    later, soon = site.client.start(name, key="k", at=time), site.client.start(name, delay=0.3)
    summary = later.summary()
    assert (summary.status, summary.held_for, summary.scheduled_for) == ("pending", "start", time)
    claimed = until(lambda: site.stores.todos.expire_waits() or claim(site))
    assert claimed.run == soon.id
    assert soon.step("a").attempts[0].started_at >= soon.summary().starts_at
    assert later.cancel() and later.state().status == "cancelled"
    assert not site.stores.server.redis.exists(site.stores.server.key("expiries"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"priority": 101}, "from -100 to 100"),
        ({"at": "tomorrow"}, "not a time"),
        ({"delay": "-1h"}, "the delay"),
        ({"at": "2040-01-01", "delay": 1}, "not both"),
    ],
)
def test_a_bad_time_or_priority_is_refused(site, options, words):
    with pytest.raises(InputError, match=words):
        site.client.start(flow(ONE), **options)


def test_runs_with_one_key_go_one_at_a_time_in_order_of_arrival(site):
    name = site.client.add(BY_CUSTOMER).name
    *anns, bob = site.client.start_many(name, ["ann"] * 30 + ["bob"])
    going = {one.run: one for one in claim_all(site)}
    assert going.keys() == {anns[0].id, bob.id}
    assert (anns[1].summary().status, anns[1].summary().held_for) == ("pending", "turn")
    anns.pop(2).cancel()
    claimed = going[anns[0].id]
    for run in anns[1:]:
        commit(site, claimed)
        [claimed] = claim_all(site)
        assert claimed.run == run.id


def test_a_retried_run_waits_for_its_turn_again(site):
    first, second = site.client.start_many(site.client.add(BY_CUSTOMER).name, ["ann"] * 2)
    commit(site, claim(site), FAILED)
    archive_batch(site.stores, 0)
    assert first.retry().summary().held_for == "turn"
    [claimed] = claim_all(site)
    assert claimed.run == second.id
    commit(site, claimed)
    commit(site, claim(site))
    archive_batch(site.stores, 0)
    assert first.state().status == "done"
    assert not site.stores.server.redis.keys(site.stores.server.key("[atg][dur][mro]*"))


def test_an_input_that_gives_no_key_starts_nothing(site):
    with pytest.raises(InputError, match=r"inputs\[1\]: the concurrency key"):
        site.client.start_many(site.client.add(BY_CUSTOMER).name, ["ann", None])
    assert site.client.runs() == []


def test_turns_priorities_and_delays_outlive_the_loss_of_redis(site):
    redis = LossyRedis(site)
    name = site.client.add(flow(ONE, concurrency=2)).name
    runs = site.client.start_many(name, [None] * 5)
    later, urgent = site.client.start(name, delay="1h"), site.client.start(flow(ONE), priority=1)
    site.stores.checkpointer.save_all()
    redis.come_back()
    first, *going = claim_all(site)
    assert first.run == urgent.id and {one.run for one in going} == {run.id for run in runs[:2]}
    for run in runs[2:]:
        commit(site, going.pop())
        going += claim_all(site)
        assert going[-1].run == run.id and len(going) == 2
    assert later.summary().held_for == "start"


def test_keyed_runs_keep_their_order_of_arrival_if_redis_is_lost_just_after_their_starts(site):
    redis, name = LossyRedis(site), site.client.add(BY_CUSTOMER).name
    runs = [site.client.start(name, "ann", key=f"order-{number}") for number in range(8)]
    redis.come_back()
    for run in runs:
        [claimed] = claim_all(site)
        assert claimed.run == run.id
        commit(site, claimed)


def test_delayed_runs_that_fall_due_while_redis_is_lost_arrive_in_the_order_of_their_times(site):
    redis, name = LossyRedis(site), site.client.add(BY_CUSTOMER).name
    runs = [site.client.start(name, "ann", delay=0.2 + number / 100) for number in range(8)]
    site.stores.checkpointer.save_all()
    until(lambda: datetime.now(UTC) > runs[-1].summary().starts_at)
    redis.come_back()
    site.stores.todos.expire_waits()
    for run in runs:
        [claimed] = claim_all(site)
        assert claimed.run == run.id
        commit(site, claimed)
