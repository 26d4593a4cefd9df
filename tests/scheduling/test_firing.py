from datetime import date, timedelta
from pathlib import Path

import pytest

from runner import Client, ConflictError, InputError, UnreachableError
from runner.records.schedule_store import ScheduleRecords
from runner.runs.archiving import archive_batch
from runner.runs.preflight import Preflight
from runner.runs.tool_catalog import ToolCatalog
from runner.scheduling.scheduler import Scheduler
from runner.scheduling.tick_runs import TickStarter
from tests.support import flow, step, until
from tests.support.simulated_clock import ECHO, Simulation

MINUTELY = "* * * * *"


@pytest.mark.slow
def test_a_year_gives_one_run_each_local_day(sim):
    jobs = {
        "Australia/Lord_Howe": "15 2 * * *",
        "America/Havana": "@daily",
    }
    sim.set("2030-12-30T00:00")
    for number, (zone, cron) in enumerate(jobs.items()):
        sim.schedules.add(
            f"s{number}", "job", cron, tz=zone, input="{{ run.date }}", overlap="allow"
        )
    for _ in range(370 * 24 // 71):  # So the clock stops at every hour of the day in turn.
        sim.now += 71 * 3_600_000
        sim.scheduler.fire_due()
    runs = sim.site.client.runs(limit=None)
    year = [str(date(2031, 1, 1) + timedelta(days)) for days in range(365)]
    for name in ("s0", "s1"):
        assert (
            sorted(run.input for run in runs if run.schedule == name and "2031" in run.input)
            == year
        )


def test_a_restart_inside_a_repeated_hour_fires_nothing_again(sim):
    sim.set("2031-10-25T12:00")
    sim.schedules.add("s", "job", "30 2 * * *", tz="Europe/Berlin", overlap="allow")
    for time in ("00:30", "01:10", "01:31"):
        sim.go_to(f"2031-10-26T{time}", after_downtime=True)
        sim.schedules.add("s", "job", "30 2 * * *", tz="Europe/Berlin", overlap="allow")
    assert [tick.at.isoformat() for tick in sim.schedules.ticks("s")] == [
        "2031-10-26T02:30:00+02:00"
    ]


@pytest.mark.parametrize(
    ("overlap", "meanwhile", "afterwards"),
    [
        ("skip", ["pending", "overlap", "overlap"], ["done", "overlap", "overlap"]),
        ("queue", ["pending", "queued", "queued"], ["done", "pending", "queued"]),
        ("allow", ["pending"] * 3, ["done"] * 3),
    ],
)
def test_overlap(sim, overlap, meanwhile, afterwards):
    sim.schedules.add("s", "job", MINUTELY, overlap=overlap)
    for time in ("00:01", "00:02", "00:03"):
        sim.go_to(time)
    assert sim.outcomes() == meanwhile
    sim.end_runs()
    assert sim.outcomes() == afterwards


@pytest.mark.parametrize(
    ("catch_up", "outcomes"),
    [
        ("latest", ["missed", "missed", "done"]),
        ("all", ["done", "pending", "queued"]),
        ("none", ["missed"] * 3),
    ],
)
def test_after_downtime(sim, catch_up, outcomes):
    sim.schedules.add("s", "job", MINUTELY, catch_up=catch_up)
    sim.go_to("00:03:30", after_downtime=True)
    sim.end_runs()
    assert sim.outcomes() == outcomes


def test_a_long_downtime_is_bounded_and_all_on_record(sim):
    sim.schedules.add("s", "job", "* * * * * *", catch_up="all")
    sim.go_to("2032-01-01T00:00", after_downtime=True)
    ticks = sim.schedules.ticks("s", 5000)
    assert sum(tick.outcome != "skipped" for tick in ticks) <= 102 and len(ticks) == 1000
    assert ticks[-1].since.isoformat() == "2031-01-01T00:00:31+00:00"
    sim.schedules.backfill("s", ticks[-1].at, ticks[-1].at)
    assert sim.schedules.ticks("s", 5000)[-1].since == ticks[-1].since


def test_a_pause_fires_nothing_and_is_on_record(sim):
    sim.schedules.add("s", "job", MINUTELY, catch_up="all")
    assert sim.schedules.pause("s").next == []
    sim.go_to("00:02:30")
    assert sim.schedules.add("s", "job", MINUTELY, catch_up="all").paused
    sim.schedules.resume("s")
    sim.go_to("00:03")
    assert sim.outcomes() == ["paused", "paused", "pending"]


@pytest.mark.parametrize("has_started", [False, True])
def test_a_worker_that_dies_in_mid_tick_leaves_one_run(
    shared_site, database_url, has_started, monkeypatch
):
    shared_site.set(database_url=database_url)
    sim, real = Simulation(shared_site), TickStarter.start
    sim.schedules.add("s", "job", MINUTELY)

    def die(starter, tick):
        if has_started:
            real(starter, tick)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(TickStarter, "start", die)
        sim.go_to("00:01")
    if has_started:
        sim.end_runs()
        archive_batch(shared_site.stores, 0)
    sim.go_to("00:01:05")
    assert sim.outcomes() == ["done" if has_started else "pending"]
    assert len(shared_site.client.runs()) == 1


def test_a_schedule_follows_the_current_version_or_pins_one(sim):
    sim.schedules.add("follows", "job", MINUTELY)
    sim.schedules.add("pins", "job@1", MINUTELY)
    sim.site.client.add(ECHO | {"goal": "New."})
    sim.go_to("00:01")
    assert {run.schedule: run.version for run in sim.site.client.runs()} == {
        "follows": 2,
        "pins": 1,
    }


def test_the_last_success_is_the_schedules_own_and_outlives_pruning(sim):
    client, since = sim.site.client, "{{ run.lastSuccess.output | default('never') }}"
    sim.schedules.add("s", "job", MINUTELY, tz="Asia/Kolkata", input=since)
    sim.go_to("00:01")
    sim.end_runs()
    client.start("job", "by hand").skip("say", "by hand")
    sim.go_to("00:02")
    assert [run.input for run in client.runs() if run.schedule] == [
        "2031-01-01T05:31:00+05:30",
        "never",
    ]
    sim.end_runs()
    assert client.prune(0) == 3
    sim.go_to("00:03")
    assert [run.input for run in client.runs()] == ["2031-01-01T05:32:00+05:30"]
    assert sim.outcomes() == ["pruned", "pruned", "pending"]


def test_a_tick_that_cannot_start_is_a_failed_run_that_can_be_retried(site):
    sim, client = Simulation(site), site.client
    client.add(flow(step("a", "add_one", {"n": 1}), name="counts"))
    for name, workflow in {"misfit": "job", "toolless": "counts", "sound": "job@1"}.items():
        sim.schedules.add(name, workflow, MINUTELY, input={})
    client.add(ECHO | {"inputs": {"word": {"type": "string"}}})
    Path("tools.py").write_text(Path("tools.py").read_text().replace("def add_one", "def plus_one"))
    sim.scheduler = Scheduler(
        sim.site.stores,
        Preflight(sim.site.stores, ToolCatalog(sim.site.stores)),
        lambda: (sim.now, 0),
    )
    sim.go_to("00:01")
    runs = {run.schedule: run for run in client.runs()}
    assert runs["sound"].status == "pending"
    assert runs["misfit"].error == 'could not start: input "word" is missing'
    assert runs["toolless"].status == "failed" and 'no tool "add_one"' in runs["toolless"].error

    failed = client.get(runs["misfit"].id)
    with pytest.raises(InputError, match='"word" is missing'):
        failed.retry()
    with pytest.raises(ConflictError, match="never started"):
        failed.skip("say")
    sim.schedules.add("misfit", "job", MINUTELY, input={"word": "{{ run.date | add_days(-1) }}"})
    state = failed.retry().state()
    assert (state.status, state.input) == ("running", {"word": "2030-12-31"})


def test_a_backfill_does_not_repeat_a_day_that_ran_at_an_earlier_time(sim):
    sim.schedules.add("s", "job", "0 1 * * *")
    sim.go_to("01:00")
    sim.end_runs()
    sim.go_to("02:30")
    sim.schedules.add("s", "job", "0 2 * * *")
    with pytest.raises(ConflictError, match=r"1 run at .* from 2031-01-01T01:00"):
        sim.schedules.backfill("s", "2030-12-30", "2031-01-01")
    assert sim.outcomes() == ["done"]
    assert len(sim.schedules.backfill("s", "2030-12-30", "2030-12-31")) == 2


def test_a_backfill_keeps_to_its_limit_and_repeats_no_tick(sim):
    sim.schedules.add("s", "job", "0 1 * * *")
    sim.go_to("01:00")
    sim.end_runs()
    span = ("s", "2030-12-28", "2031-02-01")
    planned = sim.schedules.backfill(*span, dry_run=True)
    assert [tick.outcome for tick in planned] == [*["queued"] * 4, "done"] and sim.outcomes() == [
        "done"
    ]
    sim.schedules.backfill(*span, concurrency=3)
    sim.settle()
    assert sim.outcomes() == [*["pending"] * 3, "queued", "done"]
    sim.go_to("2031-01-02T01:00")
    sim.end_runs()
    assert sim.outcomes() == [*["done"] * 3, "queued", "done", "pending"]
    sim.end_runs()
    sim.end_runs()
    assert {tick.outcome for tick in sim.schedules.backfill(*span)} == {"done"}
    assert len(sim.site.client.runs()) == 6


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"workflow": "typed"}, 'input "n" is missing'),
        ({"workflow": "typed", "input": {"n": "{{ run.date }}"}}, "must be an integer"),
        ({"workflow": "jop"}, 'Did you mean "job"'),
        ({"input": "{{ secrets.KEY }}"}, "may use only run.scheduledFor"),
        ({"input": "{{ run.lastSuccess.id }}"}, "add | default"),
        ({"overlap": "skipp"}, 'overlap: cannot be "skipp". Did you mean "skip"'),
        ({"notify": [{"on": "failed", "email": "a@b.example"}]}, 'Did you mean "failure"'),
        ({"notify": [{"webhook": "ftp://x"}]}, r"notify\[0\].webhook: must be an http"),
        ({"notify": [{"email": "a@b.example\nBcc: c@d.example"}]}, "must be email addresses"),
        ({"notify": [{"on": "failure"}]}, "exactly one of"),
        ({"name": "a b"}, "cannot name a schedule"),
    ],
)
def test_what_would_fail_every_night_is_refused(sim, changes, message):
    sim.site.client.add(ECHO | {"name": "typed", "inputs": {"n": {"type": "integer"}}})
    with pytest.raises(InputError, match=message):
        sim.schedules.add(**{"name": "s", "workflow": "job", "cron": "@daily"} | changes)
    assert sim.schedules.list() == []


def test_a_draft_cannot_be_scheduled(sim):
    workflow = sim.site.client.validate(ECHO | {"name": "new"})
    sim.site.stores.versions.add(workflow, brief=None, origin="model", fingerprint="", promote=True)
    with Client() as client:
        for reference in ("new", "new@1"):
            with pytest.raises(InputError, match="draft"):
                client.schedules.add("s", reference, "@daily")


def test_an_edit_during_downtime_still_catches_up(sim):
    sim.schedules.add("s", "job", MINUTELY)
    sim.set("2031-01-03T00:00:30")
    sim.schedules.add("s", "job", "@yearly")
    sim.settle()
    assert sim.outcomes()[-2:] == ["missed", "pending"]


def test_a_worker_without_its_database_does_not_count_as_watching(shared_site, monkeypatch):
    def fail(_):
        raise UnreachableError

    stores = shared_site.stores
    monkeypatch.setattr(ScheduleRecords, "soonest", fail)
    with pytest.raises(UnreachableError):
        Scheduler(stores, Preflight(stores, ToolCatalog(stores))).fire_due()
    assert not stores.server.redis.exists(stores.server.key("watch"))


def test_the_report_has_a_run_that_began_before_its_span(shared_site):
    run = shared_site.start(ECHO)
    since = run.state().created_at + timedelta(milliseconds=1)
    until(lambda: shared_site.stores.monitor.now() > since.timestamp() * 1000 + 1)
    run.cancel()
    for _ in ("in Redis", "archived"):
        assert [one.statuses for one in shared_site.client.report(since).ran] == [{"cancelled": 1}]
        archive_batch(shared_site.stores, 0)
