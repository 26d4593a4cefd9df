"""Running ticks anew, and retrying many runs, under a schedule's overlap rule."""

from datetime import date

import pytest

from runner import InputError
from runner.runs.archiving import archive_batch
from runner.runs.control import RunControl
from runner.scheduling.tick_runs import TickStarter
from runner.state.claimed import Outcome
from runner.state.snapshot import Report
from tests.support import flow, step, until
from tests.support.lossy_redis import LossyRedis
from tests.support.simulated_clock import ECHO, Simulation
from tests.support.web import Web

NIGHTS = ("s", "2030-12-28", "2030-12-30")
ALL = {"schedule": "s"}


def going(sim):
    """The days of the unfinished runs."""
    runs = sim.site.client.runs(limit=None)
    return sorted(run.scheduled_for.day for run in runs if run.finished_at is None)


def finish(sim, error=None, output='"x"'):
    """Do the work of a worker on every step that is ready."""
    claims = sim.site.stores.claims
    while claim := claims.claim("default", f"w:{sim.site.stores.monitor.now()}").claim:
        failure = error and Outcome(
            "failed", report=Report(error=error.format(str(claim.scheduled_for)[:10]))
        )
        claims.commit(claim, failure or Outcome("done", output), "default", None)
    sim.settle()


def three_nights(sim, error=None, **settings):
    sim.schedules.add("s", "job", "0 1 * * *", **settings)
    sim.schedules.backfill(*NIGHTS, concurrency=3)
    sim.settle()
    finish(sim, error)
    return [tick.run for tick in sim.schedules.ticks("s")][::-1]


def repeat(sim, how):
    if how == "again":
        sim.schedules.backfill(*NIGHTS, again=True)
    else:
        sim.site.client.retry_many(**ALL)


@pytest.mark.slow
@pytest.mark.parametrize("overlap", ["skip", "queue"])
@pytest.mark.parametrize("how", ["again", "retry"])
def test_they_go_one_at_a_time_and_take_turns_with_regular_ticks(sim, how, overlap):
    three_nights(sim, "down", overlap=overlap)
    sim.go_to("01:00")
    repeat(sim, how), repeat(sim, how)
    sim.settle()
    seen = [going(sim)]
    finish(sim)
    sim.go_to("2031-01-02T01:00")
    for error in (None, None, "still down", None):
        seen.append(going(sim))
        finish(sim, error)
    assert (seen, going(sim)) == ([[1], [28], [2], [29], [30]], [])
    assert sim.outcomes() == ["done", "failed", "done", "done", "done"]
    assert len(sim.site.client.runs()) == (8 if how == "again" else 5)


def test_a_retried_regular_run_does_not_make_the_next_tick_skip(sim):
    sim.schedules.add("s", "job", "0 1 * * *")
    sim.go_to("01:00")
    finish(sim, "down")
    sim.site.client.retry_many(workflow="job")
    sim.go_to("2031-01-02T01:00")
    assert sim.outcomes() == ["running", "queued"]


def test_none_goes_beside_a_backfill_of_a_higher_concurrency(sim):
    three_nights(sim, "down")
    sim.schedules.backfill("s", "2030-12-26", "2030-12-31", concurrency=5)
    sim.site.client.retry_many(**ALL, from_tick="2030-12-30")
    for days in ([26, 27], [30], [31]):
        sim.settle()
        assert going(sim) == days
        finish(sim)


def test_they_go_together_only_if_the_schedule_allows_it(sim):
    three_nights(sim, "down")
    with pytest.raises(InputError, match="one at a time"):
        sim.schedules.backfill(*NIGHTS, again=True, concurrency=2)
    sim.schedules.add("s", "job", "0 1 * * *", overlap="allow")
    repeat(sim, "retry")
    assert going(sim) == [28, 29, 30]
    finish(sim)
    sim.schedules.backfill(*NIGHTS, again=True, concurrency=2)
    sim.settle()
    assert going(sim) == [28, 29]


@pytest.mark.slow
def test_a_new_run_has_its_ticks_time_and_the_last_success_of_the_new_run_before_it(sim):
    seen = "{{ run.date }} after {{ run.lastSuccess.output | default('none') }}"
    runs, client = [three_nights(sim, input=seen, tz="Asia/Tokyo")], sim.site.client
    planned = sim.schedules.backfill(*NIGHTS, again=True, dry_run=True)
    assert ([one.outcome for one in planned], sim.outcomes()) == (["queued"] * 3, ["done"] * 3)
    for round in range(4):  # Ids are random, and must not decide which success is the last.
        repeat(sim, "again")
        sim.schedules.backfill(*NIGHTS)
        sim.settle()
        for _ in range(3):
            finish(sim, output=str(round))
        ticks = sim.schedules.ticks("s")[::-1]
        assert [one.earlier_runs for one in ticks] == [*map(list, zip(*runs, strict=True))]
        runs.append([one.run for one in ticks])
        assert [client.get(run).state().input for run in runs[-1]] == [
            *("2030-12-28 after none", f"2030-12-29 after {round}", f"2030-12-30 after {round}")
        ]
        if round == 2:
            archive_batch(sim.site.stores, 0)
    assert [client.get(run).state().output for run in runs[0]] == ["x"] * 3
    assert client.get(runs[-1][0]).state().scheduled_for.isoformat() == "2030-12-28T01:00:00+09:00"


def test_a_tick_whose_run_is_still_going_gets_no_new_one(sim):
    three_nights(sim)
    sim.go_to("01:00")
    ticks = sim.schedules.backfill("s", "2030-12-30", "2031-01-01", again=True)
    assert [(one.outcome, len(one.earlier_runs)) for one in ticks] == [
        *(("queued", 1), ("queued", 0), ("pending", 0))
    ]


@pytest.mark.slow
@pytest.mark.parametrize("has_started", [False, True])
@pytest.mark.parametrize(
    ("how", "place"), [("again", (TickStarter, "start")), ("retry", (RunControl, "retry_ending"))]
)
def test_a_death_in_mid_start_repeats_the_tick_once(
    shared_site, database_url, monkeypatch, how, place, has_started
):
    shared_site.set(database_url=database_url)
    sim, real = Simulation(shared_site), getattr(*place)
    three_nights(sim, "down")

    def die(*arguments):
        if has_started:
            real(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(*place, die)
        repeat(sim, how), sim.settle()
    if not has_started:
        sim.go_to("00:10")
    assert going(sim) == [28]
    finish(sim, "still down")
    sim.go_to("00:20")
    assert going(sim) == [29]


def test_a_worker_that_wakes_late_does_not_swallow_a_later_request(sim, monkeypatch):
    three_nights(sim)
    late, start = [], sim.scheduler.start
    monkeypatch.setattr(sim.scheduler, "start", lambda ticks: (late.extend(ticks), start(ticks)))
    sim.schedules.backfill("s", "2030-12-30", "2030-12-30", again=True)
    sim.settle()
    finish(sim)
    sim.schedules.backfill("s", "2030-12-30", "2030-12-30", again=True)
    start(late[:1])
    sim.settle()
    assert going(sim) == [30] and len(sim.schedules.ticks("s")[0].earlier_runs) == 2


@pytest.mark.slow
@pytest.mark.parametrize("how", ["again", "retry"])
def test_the_queue_goes_on_in_order_when_redis_is_lost_at_every_turn(site, how):
    redis = LossyRedis(site)
    sim = Simulation(site)
    three_nights(sim, "down")
    repeat(sim, how)
    sim.settle()
    for day in (28, 29, 30):
        redis.come_back()
        site.stores.recovery.check_anew()
        assert going(sim) == [day]
        finish(sim)
    assert sim.outcomes() == ["done"] * 3
    assert len(site.client.runs()) == (6 if how == "again" else 3)


@pytest.mark.parametrize(
    ("wanted", "days"),
    [
        (ALL, [28, 29, 30]),
        (ALL | {"from_tick": "2030-12-29"}, [29, 30]),
        (ALL | {"from_tick": "2030-12-28T01:00", "to_tick": date(2030, 12, 29)}, [28, 29]),
        (ALL | {"to_tick": "2030-12-28T16:00Z"}, [28, 29]),
        ({"error": "DOWN on 2030-12-29"}, [29]),
        ({"error": "down.*"}, []),
        (ALL | {"since": "1h", "until": "2999-01-01"}, [28, 29, 30]),
        (ALL | {"until": "1h"}, []),
        (ALL | {"status": "cancelled"}, []),
    ],
)
def test_a_dry_run_lists_what_the_filters_select_and_changes_nothing(sim, wanted, days):
    sim.site.client.start("job")
    three_nights(sim, "down on {}", tz="Asia/Tokyo")
    planned = sim.site.client.retry_many(**wanted, dry_run=True)
    assert [(one.scheduled_for.day, one.outcome) for one in planned] == [
        (day, "queued") for day in days
    ]
    sim.settle()
    assert (going(sim), sim.outcomes()) == ([], ["failed"] * 3)


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({}, "say which runs"),
        ({"error": " "}, "error is empty"),
        ({"schedule": "ss"}, 'Did you mean "s"'),
        ({"workflow": "jop"}, 'Did you mean "job"'),
        ({"from_tick": "2030-12-29"}, "needs its schedule"),
        (ALL | {"to_tick": "Monday"}, "is not a time"),
        (ALL | {"from_tick": "2030-12-29", "to_tick": "2030-12-28"}, "ends before it begins"),
        ({"since": "1h", "until": "2h"}, "ends before it begins"),
    ],
)
def test_a_bad_filter_is_refused(sim, wanted, message):
    sim.schedules.add("s", "job", "@daily")
    with pytest.raises(InputError, match=message):
        sim.site.client.retry_many(**wanted)


def test_a_run_whose_tick_was_run_anew_is_left_out(sim):
    three_nights(sim, "down")
    sim.schedules.backfill("s", "2030-12-29", "2030-12-29", again=True)
    assert [one.outcome for one in sim.site.client.retry_many(**ALL)] == [
        *("queued", "replaced", "queued")
    ]


def test_a_run_that_cannot_be_retried_when_its_turn_comes_holds_up_no_other(sim):
    client, runs = sim.site.client, three_nights(sim, "down")
    client.add(ECHO | {"inputs": {"n": {"type": "integer"}}})
    retries = client.retry_many(**ALL, from_tick="2030-12-29", version=2)
    client.retry_many(**ALL, to_tick="2030-12-28")
    sim.settle()
    finish(sim)
    refused = client.wait_for_retries(retries, 30)
    assert [(one.run, one.outcome) for one in refused] == [(run, "refused") for run in runs[1:]]
    assert sim.outcomes() == ["done", *['not retried: input "n" is missing'] * 2]


@pytest.mark.parametrize("how", ["again", "retry"])
def test_removing_the_schedule_calls_off_its_queue_and_keeps_the_record(sim, how):
    runs = three_nights(sim, "down")
    sim.go_to("01:00")
    repeat(sim, how)
    sim.schedules.remove("s")
    finish(sim)
    assert [one.outcome for one in sim.site.client.retry_many(workflow="job")] == ["retried"] * 3
    sim.schedules.add("s", "job", "0 1 * * *")
    assert [(one.run, one.earlier_runs) for one in sim.schedules.backfill(*NIGHTS)] == [
        (run, []) for run in runs
    ]


@pytest.mark.slow
def test_the_commands_and_routes_on_a_real_worker(shared_site):
    site, days = shared_site, [f"2024-03-0{day}" for day in (1, 2, 3)]
    stuck = {"tool": "fails_until", "args": {"name": "never"}, "retry": 0}
    work = step("work", "fails_for", {"value": "{{ run.date }}", "bad": days})
    site.client.add(flow(step("first", "note", undo=stuck), work, name="job"))
    site.client.schedules.add("s", "job", "0 1 1-3 3 *")
    site.worker()
    period = ("s", "--from", days[0], "--to", days[2])
    runs = [tick["run"] for tick in site.json("schedule", "backfill", *period, status=1)]
    site.client.get(runs[1]).undo().wait(60)
    for day in days:
        site.open(day)

    planned = site.cli("retry", "--schedule", "s", "--dry-run").stdout
    assert planned.count("would be queued") == 2 and "only partly undone" in planned
    said = site.cli("retry", "--schedule", "s", "--to-tick", days[2], status=2)
    assert f"error: {runs[1]}: run {runs[1]} is only partly undone" in said.stderr
    assert [site.client.get(run).state().status for run in runs] == ["done", "failed", "done"]

    again = site.json("schedule", "backfill", *period, "--again")
    assert [(one["outcome"], one["earlierRuns"]) for one in again] == [("done", [r]) for r in runs]
    calls = site.ledger(step="work")
    assert [one["value"] for one in calls] == [*days, days[0], days[2], *days]
    assert not {one["key"] for one in calls[:5]} & {one["key"] for one in calls[5:]}

    triggered = site.client.schedules.trigger("s")
    triggered.wait(60)
    with Web(site) as web:
        body = {"schedule": "s", "status": "done", "fromTick": days[2], "fromStep": "work"}
        assert [one["outcome"] for one in web.api("POST", "retries", body)] == [
            *("replaced", "queued", "queued")
        ]
        web.api("POST", "retries", {}, 400)
        body = {"from": days[0], "to": days[0], "again": True, "dryRun": True}
        assert len(web.api("POST", "schedules/s/backfill", body)[0]["earlierRuns"]) == 2
    until(lambda: len(site.ledger(step="work", run=triggered.id)) == 2)
    triggered.wait(60)
    retries = site.client.retry_many(schedule="s", status="done", since="1h", from_step="work")
    assert site.client.wait_for_retries(retries, 60)[-1].outcome == "retried"
    assert len(site.ledger(step="work", run=triggered.id)) == 3
