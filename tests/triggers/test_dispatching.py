"""What becomes of deliveries, with no worker but the dispatcher."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import ConflictError, NotFoundError, UnreachableError
from runner.runs.archiving import archive_batch
from runner.runs.starting import RunStarter
from runner.state.run_monitor import RunMonitor
from runner.triggers.dispatcher import Dispatcher
from tests.support import flow, step, until
from tests.support.lossy_redis import LossyRedis
from tests.support.triggering import ORDER, Firing

DAY = 86400


def send_over_time(firing, monkeypatch, events):
    """Send data at so many seconds from now. The clock then stays at now."""
    now = firing.site.stores.monitor.now()
    for seconds, data in events:
        monkeypatch.setattr(RunMonitor, "now", lambda _, at=now + seconds * 1000: at)
        firing.client.send("changed", data=data)
    monkeypatch.setattr(RunMonitor, "now", lambda _: now)


def test_an_event_starts_one_run_for_each_trigger_that_was_there(firing_in_each_database):
    firing = firing_in_each_database
    firing.client.send("paid", data={"order": 0}, id="early")
    firing.triggers.add(
        "mapped", "job", event="paid", input=["{{ event.key }}", "{{ data.order }}"]
    )
    firing.triggers.add("by-name", "ship", event="paid", when="data.order > 1")
    for order in (1, 2, 2):
        firing.client.send("paid", key="k", data={"order": order, "more": "\0{{ x }}"}, id=order)
    firing.client.send("paid", data={"order": 0}, id="early")
    firing.client.send("other")
    assert firing.inputs("mapped") == [["k", 1], ["k", 2]]
    assert firing.inputs("by-name") == [{"order": 2, "note": ""}]
    started, skipped = firing.triggers.deliveries("by-name")
    assert (started.cause, started.repeats, started.run_status) == ("2", 1, "pending")
    assert (skipped.reason, skipped.detail) == ("condition", "{{ data.order > 1 }} is false")
    assert len(firing.client.runs()) == 3


def test_a_failed_delivery_says_why_is_loud_and_can_be_retried(firing_in_each_database, caplog):
    firing = firing_in_each_database
    firing.client.add(ORDER | {"notify": [{"webhook": "http://127.0.0.1:9/never-sent"}]})
    firing.triggers.add("t", "ship", event="e", when="data.go", input={"order": "{{ data.id }}"})
    for data in ({"go": 1}, {"go": True}, {"go": True, "id": "7"}, {"go": True, "id": "8"}):
        firing.client.send("e", data=data)
    assert firing.outcomes() == ["bad_condition", "bad_mapping", "input_refused", "input_refused"]
    assert 'input "order": ' in firing.triggers.get("t").last.detail
    assert caplog.text.count("ERROR") == firing.triggers.get("t").failed == 4
    notices = [json.loads(row.body) for row in firing.site.stores.outbox.undelivered(0)]
    assert {one["reason"] for one in notices} == {"bad_condition", "bad_mapping", "input_refused"}
    assert "the trigger t could not start ship" in notices[0]["summary"]

    firing.triggers.add("t", "ship", event="e", input={"order": "{{ data.id | default(0) | int }}"})
    assert firing.triggers.retry("t") == [1, 2, 3, 4]
    assert [one["order"] for one in firing.inputs()] == [0, 0, 7, 8]
    assert firing.triggers.retry("t") == []
    with pytest.raises(ConflictError, match="delivery 1 was started"):
        firing.triggers.retry("t", [1])
    with pytest.raises(NotFoundError, match="has no delivery 5"):
        firing.triggers.retry("t", [5])


def test_only_an_approved_version_starts(firing):
    firing.triggers.add("t", "job", event="e")
    firing.client.propose(flow(step("new", "echo")))
    firing.client.send("e")
    assert firing.outcomes() == ["started"]
    assert firing.client.runs()[0].version == 1
    firing.client.reject("job@1")
    firing.client.send("e")
    assert firing.outcomes() == ["started", "workflow_unfit"]


def test_a_pause_skips_what_is_queued_and_what_comes_until_that_is_retried(firing):
    firing.triggers.add("t", "job", event="e")
    firing.client.send("e", data=1)
    assert firing.triggers.pause("t").paused
    firing.client.send("e", data=2)
    with pytest.raises(ConflictError, match="is paused"):
        firing.triggers.retry("t", paused=True)
    firing.triggers.resume("t")
    firing.client.send("e", data=3)
    assert firing.outcomes() == ["paused", "paused", "started"]
    firing.triggers.retry("t", paused=True)
    assert firing.inputs() == [1, 2, 3]
    firing.client.send("e", data=4)
    firing.triggers.remove("t")
    firing.client.send("e", data=5)
    assert firing.outcomes("t")[3:] == ["removed"]
    with pytest.raises(NotFoundError, match="no trigger 'u'"):
        firing.triggers.deliveries("u")


def test_a_debounce_starts_the_latest_for_each_key(firing_in_each_database, monkeypatch):
    firing = firing_in_each_database
    firing.triggers.add("t", "job", event="changed", debounce="1m", debounce_key="{{ data[0] }}")
    send_over_time(firing, monkeypatch, [(0, [7, "a"]), (20, [8, "b"]), (40, ["7", "c"])])
    firing.settle(50)
    assert firing.outcomes() == ["debounced", "queued", "queued"]
    assert firing.triggers.deliveries()[-1].detail == "delivery 3 took its place"
    firing.triggers.retry("t", [1])  # It is still not the latest.
    firing.settle(35)
    assert firing.inputs() == [[8, "b"]]
    firing.settle(600)
    assert firing.inputs() == [[8, "b"], ["7", "c"]]


@pytest.mark.slow
def test_a_steady_stream_cannot_put_a_start_off_however_late_a_worker_looks(firing, monkeypatch):
    firing.triggers.add("t", "job", event="changed", debounce="1m")
    send_over_time(firing, monkeypatch, [(number * 45, number) for number in range(30)])
    firing.settle(DAY)
    assert firing.inputs() == [13, 27, 29]


def test_a_run_that_ends_again_is_a_new_ending(firing_in_each_database):
    firing = firing_in_each_database
    earlier = firing.client.start("job", "earlier").skip("say", 0)
    about = ["{{ run.status }}", "{{ run.input }}", "{{ data }}"]
    firing.triggers.add("done", "job", after="ship", input=about)
    firing.triggers.add(
        "any", "job", after="ship", outcomes="done, cancelled", input="{{ run.id }}"
    )
    firing.triggers.add("late", send="never", after="job")
    run = firing.client.start("ship", {"order": 1})
    run.cancel()
    run.retry().skip("say", "first")
    run.retry(from_step="say").skip("say", "second")
    input = {"order": 1, "note": ""}
    assert firing.inputs("done") == [["done", input, "first"], ["done", input, "second"]]
    assert firing.inputs("any") == [run.id] * 3
    assert (earlier.state().status, firing.outcomes("late")) == ("done", [])


def test_an_ending_is_not_lost_when_its_run_is_retried_before_a_checkpoint(firing):
    firing.triggers.add("t", "job", after="ship")
    run = firing.client.start("ship", {"order": 1})
    firing.site.stores.todos.skip(run.id, "say", '"unsaved"')
    run.retry(from_step="say")
    assert firing.inputs() == ["unsaved"]


def test_an_ending_that_is_stored_again_is_not_delivered_again(firing):
    stores = firing.site.stores
    firing.triggers.add("t", "job", after="ship")
    run = firing.client.start("ship", {"order": 1}).skip("say", 1)
    firing.settle()
    firing.ahead = 8 * DAY
    assert firing.dispatcher.prune()
    key = stores.server.run_key("run", run.id)
    header = json.loads(stores.server.redis.hget(key, "run"))
    del header["saved"]  # As if Redis had never heard that SQL has it.
    stores.server.redis.hset(key, "run", json.dumps(header))
    stores.checkpointer.save(run.id)
    assert firing.outcomes() == []


def test_a_try_out_fires_nothing(firing):
    firing.triggers.add("t", "job", after="ship")
    firing.client.start(flow(step("other", "echo"), name="ship")).skip("other", 1)
    assert firing.outcomes() == []


def test_a_run_that_an_agent_delegated_to_fires_nothing(firing):
    stores = firing.site.stores
    firing.triggers.add("t", "job", after="ship")
    firing.client.start("ship", {"order": 1})
    claim = stores.claims.claim("default", "w:1").claim
    child = stores.todos.start_child(claim, ['{"order": 2}'], call="say:0:1", most=1).child
    assert firing.client.get(child).skip("say", 1).state().status == "done"
    assert firing.outcomes() == []


def test_triggers_that_send_each_other_events_stop_at_the_limit(firing):
    firing.triggers.add("there", event="ping", send="pong", data="{{ data + 1 }}")
    firing.triggers.add("back", event="pong", send="ping", key="{{ data }}")
    firing.client.send("ping", data=0)
    assert firing.outcomes() == ["sent"] * 10 + ["loop"]
    assert "BRIEFRUN_MAX_HOPS" in firing.triggers.get("there").last.detail
    assert firing.client.inbox(limit=1)[0].key == "5"


@pytest.mark.slow
def test_dispatchers_side_by_side_start_each_run_once_and_in_order(firing_in_each_database):
    firing = firing_in_each_database
    firing.triggers.add("t", "job", event="e")
    for number in range(40):
        firing.client.send("e", data=number)

    def work(dispatcher):
        while firing.site.stores.triggers.soonest()[0]:
            dispatcher.do_round()

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [firing.new_dispatcher() for _ in range(3)]))
    runs = firing.client.runs(limit=None)
    assert [run.input for run in sorted(runs, key=lambda run: (run.created_at, run.input))] == [
        *range(40)
    ]


def test_the_backlog_of_one_trigger_does_not_hold_up_another(firing):
    for name in ("busy", "quiet"):
        firing.triggers.add(name, "job", event=name, when="data")
    for _ in range(30):
        firing.client.send("busy", data=False)
    firing.client.send("quiet", data=True)
    firing.dispatcher.do_round()
    assert [one.last.outcome for one in firing.triggers.list()] == ["queued", "started"]


def die(*_):
    raise UnreachableError("the worker dies here")


@pytest.mark.parametrize("point", [(RunStarter, "start_delivery"), (Dispatcher, "_record")])
@pytest.mark.parametrize("meanwhile", ["redis is lost", "it is archived", "it is removed"])
def test_a_delivery_has_one_run_wherever_its_worker_dies(site, monkeypatch, point, meanwhile):
    redis = LossyRedis(site)
    firing = Firing(site)
    firing.triggers.add("t", "job", event="e")
    site.client.send("e", data=1)
    with monkeypatch.context() as patch, pytest.raises(UnreachableError):
        patch.setattr(*point, die)
        firing.settle()
    if meanwhile == "redis is lost":
        redis.come_back()
    elif meanwhile == "it is archived":
        for run in site.client.runs():
            site.client.get(run.id).skip("say", 1)
        archive_batch(site.stores, 0)
    elif meanwhile == "it is removed":
        firing.triggers.remove("t")
    firing.settle(10)
    assert [run.id for run in site.client.runs()] == [firing.triggers.deliveries()[0].run]


def test_a_run_that_had_started_is_found_though_its_workflow_is_now_unfit(firing, monkeypatch):
    firing.triggers.add("t", "job", event="e")
    firing.client.send("e")
    with monkeypatch.context() as patch, pytest.raises(UnreachableError):
        patch.setattr(Dispatcher, "_record", die)
        firing.settle()
    firing.client.reject("job@1")
    firing.settle(10)
    assert firing.outcomes() == ["started"]


def test_an_ending_is_delivered_once_when_redis_goes_back_to_before_it(site):
    redis = LossyRedis(site)
    firing = Firing(site)
    firing.triggers.add("t", "job", after="ship")
    run = site.client.start("ship", {"order": 1})
    before = redis.snapshot()
    run.skip("say", "out")
    redis.come_back(before)
    assert (firing.inputs(), run.state().status) == (["out"], "done")


@pytest.mark.slow
def test_a_chain_of_triggers_fires_once_through_kills_and_the_loss_of_redis(site):
    redis = LossyRedis(site)
    triggers = Firing(site).triggers
    triggers.add("first", "ship", event="paid")
    triggers.add("second", "job", after="ship")
    for order in range(80):
        site.client.send("paid", data={"order": order})

    def have_started(name, count):
        return lambda: len(triggers.deliveries(name, outcome="started", limit=999)) >= count

    for count in (1, 30):
        worker = site.worker()
        until(have_started("first", count))
        worker.kill()
        redis.come_back()
    site.worker()
    until(have_started("second", 80), timeout=120)
    ships, jobs = (site.client.runs(workflow=name, limit=None) for name in ("ship", "job"))
    assert sorted(run.input["order"] for run in ships) == [*range(80)]
    assert sorted(run.input for run in jobs) == [*range(80)]


def test_a_bug_in_one_delivery_holds_up_no_other(firing, monkeypatch):
    start = RunStarter.start_delivery
    monkeypatch.setattr(
        RunStarter, "start_delivery", lambda *all: start(*all) if int(all[2]) else 1 / 0
    )
    firing.triggers.add("t", "job", event="e")
    for data in (0, 1):
        firing.client.send("e", data=data)
    assert firing.outcomes() == ["internal", "started"]


def test_old_deliveries_are_pruned_and_failed_ones_only_with_the_runs(firing_in_each_database):
    firing = firing_in_each_database
    firing.triggers.add("t", "ship", event="e", when="data.order != 0")
    firing.triggers.add("slow", "job", event="e", when="data.order == 0", debounce="30d")
    for order in (0, 1, "x"):
        firing.client.send("e", data={"order": order})
    firing.settle(6 * DAY)
    assert not firing.dispatcher.prune()
    firing.settle(2 * DAY)
    assert firing.dispatcher.prune()
    assert firing.outcomes() == ["queued", "input_refused"]
    firing.client.prune(0)
    assert firing.outcomes() == ["queued"]
