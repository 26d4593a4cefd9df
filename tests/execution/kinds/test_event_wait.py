"""Waiting for events, on a real worker."""

import os

import pytest

from runner import InputError
from runner.runs.inbox import Inbox
from tests.support import flow, step, until


def wait(id="paid", key="{{ input }}", **fields):
    return {"id": id, "waitFor": {"event": "payment", "key": key}, **fields}


def is_waiting(run, step="paid"):
    return run.step(step).waits_for


@pytest.fixture
def site(worked_site):
    return worked_site


@pytest.fixture
def key():
    return os.urandom(4).hex()


def test_every_run_that_waits_gets_the_event_and_holds_no_slot(site, key):
    name = site.client.add(flow(wait())).name
    runs, other = site.client.start_many(name, [key] * 20), site.client.start(name, f"not {key}")
    until(lambda: all(map(is_waiting, [*runs, other])))
    assert runs[0].state().status == "waiting"
    assert dict(is_waiting(runs[0])) == {"event": "payment", "key": key}
    site.client.send("refund", key=key, data="another name")
    site.client.send("payment", key=key, data={"cents": 10**20})
    assert [state.output for state in site.client.wait_all(runs, 60)] == [{"cents": 10**20}] * 20
    assert is_waiting(other)
    [listed] = site.client.inbox("payment", key=key)
    assert {(one.run, one.step) for one in listed.taken_by} == {(run.id, "paid") for run in runs}


def test_early_events_count_each_once_and_in_order_and_a_repeated_id_does_not(site, key):
    sent = [site.client.send("payment", key=key, data=n, id=f"{key}-{n % 2}") for n in range(3)]
    assert [(one.is_repeat, one.data) for one in sent] == [(False, 0), (False, 1), (True, 0)]
    run = site.start(flow(wait("a"), wait("b"), wait(), output="{{ [a, b, paid] }}"), key)
    until(lambda: is_waiting(run))
    site.client.send("payment", key=key, data=3)
    assert run.wait(60).output == [0, 1, 3]


@pytest.mark.parametrize("in_block", [False, True])
def test_items_that_wait_side_by_side_each_take_another_event(site, in_block):
    waiting = {"id": "paid", "waitFor": "payment"}
    each = {"id": "each", "steps": [waiting]} if in_block else waiting
    run = site.start(flow(each | {"forEach": "{{ input }}"}), [*range(30)])
    for number in range(30):
        site.client.send("payment", key=run.id, data=number)
    assert sorted(run.wait(60).output) == [*range(30)]
    takers = [one.taken_by for one in site.client.inbox(key=run.id, limit=30)]
    assert {one.run for [one] in takers} == {run.id} and len({one.step for [one] in takers}) == 30


def test_a_number_is_the_same_key_as_its_digits(site):
    run = site.start(flow(wait()), 4711)
    site.client.send("payment", key="4711", data="ok")
    assert run.wait(60).output == "ok"
    assert "must be a whole number, or text" in site.start(flow(wait()), None).wait(60).error


def test_rounds_take_events_until_their_condition_holds(site, key):
    for status in ("packed", "sent", "delivered", "later"):
        site.client.send("payment", key=key, data=status)
    repeat = {"until": "{{ output == 'delivered' }}", "collect": True}
    assert site.start(flow(wait(repeat=repeat)), key).wait(60).output == [
        "packed",
        "sent",
        "delivered",
    ]


def test_a_timeout_fails_the_step_and_a_retry_takes_the_late_event(site, key):
    run = site.start(flow(wait(timeout=0.2)), key)
    state = run.wait(60)
    assert f'no event "payment" with the key "{key}" came within' in state.error
    assert (state.steps[0].reason, state.steps[0].retries) == ("no_event", 0)
    site.client.send("payment", key=key, data="late")
    assert run.retry().wait(60).output == "late"


def test_an_event_that_does_not_fit_fails_the_step_and_a_retry_takes_the_next(site, key):
    schema = {"type": "object", "properties": {"cents": {"type": "integer"}}}
    for cents in ("ten", 10):
        site.client.send("payment", key=key, data={"cents": cents})
    run = site.start(flow(wait(outputSchema=schema)), key)
    assert "does not fit outputSchema at cents" in run.wait(60).error
    assert run.retry().wait(60).output == {"cents": 10}


def test_a_worker_announces_an_event_whose_sender_died(site, key, monkeypatch):
    run = site.start(flow(wait(), step("next", "echo", {"value": "{{ paid }}"})), key)
    until(lambda: is_waiting(run))
    monkeypatch.setattr(Inbox, "_announce", lambda *_: 0)
    site.client.send("payment", key=key, data="stored")
    assert run.wait(60).output == "stored"
    until(lambda: not site.stores.inbox.unannounced())


def test_a_cancelled_wait_stops_listening(site, key):
    run = site.start(flow(wait()), key)
    until(lambda: is_waiting(run))
    run.cancel()
    assert not site.stores.server.redis.keys(f"*listeners*{key}*")
    site.client.send("payment", key=key, data=1)
    assert run.state().status == "cancelled" and run.retry().wait(60).output == 1


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({"event": "two words"}, "name"),
        ({"event": "a", "key": ""}, "key must be"),
        ({"event": "a", "key": True}, "key must be"),
        ({"event": "a", "id": "a\0"}, "id must be"),
        ({"event": "a", "data": float("nan")}, "data"),
    ],
)
def test_a_bad_event_is_refused(site, sent, words):
    with pytest.raises(InputError, match=words):
        site.client.send(**sent)
