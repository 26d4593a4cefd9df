"""Schedules with real workers, on the real clock."""

from itertools import pairwise

import pytest

from tests.support import flow, step, until

pytestmark = pytest.mark.slow

EVERY_SECOND = "* * * * * *"
TIME = flow(step("say", "echo", {"value": "{{ run.scheduledFor }}"}))


def ticks_of(site, outcome):
    return [tick for tick in site.client.schedules.ticks("s", 1000) if tick.outcome == outcome]


def test_racing_workers_a_death_and_a_redis_restart_leave_one_run_a_tick(site, database_url):
    redis = site.own_redis()
    site.set(database_url=database_url)
    site.client.add(TIME)
    workers = site.workers(3)
    site.client.schedules.add("s", "job", EVERY_SECOND, overlap="allow", catch_up="all")
    for upset in (workers[0].kill, redis.restart, lambda: None):
        so_far = len(site.ledger())
        until(lambda: len(site.ledger()) >= so_far + 2, "two more ticks")  # noqa: B023
        upset()
    site.client.schedules.pause("s")
    until(
        lambda: (
            {tick.outcome for tick in site.client.schedules.ticks("s", 1000)} <= {"done", "skipped"}
        )
    )
    runs = sorted(site.client.runs(limit=None), key=lambda run: run.scheduled_for)
    assert {(b.scheduled_for - a.scheduled_for).total_seconds() for a, b in pairwise(runs)} == {1}
    assert all(run.output == run.scheduled_for.isoformat() for run in runs)
    assert {run.id for run in runs} == {tick.run for tick in ticks_of(site, "done")}


def test_later_ticks_run_after_the_worker_of_a_run_is_killed(shared_site):
    site = shared_site
    site.client.add(flow(step("wait", "gate", {"name": "g"})))
    victim = site.worker()
    site.client.schedules.add("s", "job", EVERY_SECOND)
    first = site.began("wait")["run"]
    victim.kill()
    site.worker()
    assert site.began("wait", 2)["run"] == first
    until(lambda: "overlap" in {tick.reason for tick in ticks_of(site, "skipped")})
    site.open("g")
    until(lambda: len(ticks_of(site, "done")) >= 2, "a later tick")


def test_an_unanswered_approval_stops_no_later_tick(shared_site):
    shared_site.client.add(flow({"id": "ok", "approval": "Go?"}))
    shared_site.worker()
    shared_site.client.schedules.add("s", "job", EVERY_SECOND)
    until(lambda: len(ticks_of(shared_site, "waiting")) >= 2, "two runs that wait")
    assert len(shared_site.client.report().approvals) >= 2


def test_the_commands_take_a_job_from_adding_to_the_report(site):
    steps = [
        step("try", "fails_until", {"name": "g"}, retry=0),
        step("say", "echo", {"value": "{{ [day, run.date, run.lastSuccess.id | default(none)] }}"}),
    ]
    site.client.add(flow(*steps, inputs={"day": {"type": "string"}, "n": {"type": "integer"}}))
    adding = ["schedule", "add", "s", "job", "--cron", "30 0 * * *", "-i", "n=1"]
    adding += ["-i", "day={{ run.date | add_days(-1) }}"]
    said = site.cli(*adding)
    assert said.stdout.startswith("s runs job at 00:30 every day, UTC time.\nNext:\n")
    assert len(said.stdout.splitlines()) == 5 and "no worker is alive" in said.stderr
    assert site.json(*adding, "--tz", "Asia/Tokyo")["tz"] == "Asia/Tokyo"
    assert site.json("schedule", "next", "s", "--after", "2030-01-01", "--count", 1) == [
        "2030-01-01T00:30:00+09:00"
    ]

    ticks = site.json(
        "schedule", "backfill", "s", "--from", "2020-03-01", "--to", "2020-03-02", status=1
    )
    assert [tick["outcome"] for tick in ticks] == ["failed", "failed"]
    report = site.cli("report").stdout
    assert '2 runs of job: step "try": OSError: g is not fixed' in report
    assert f"briefrun retry {ticks[0]['run']}" in report

    site.open("g")
    assert site.client.get(ticks[0]["run"]).retry().wait(60).output == [
        "2020-02-29",
        "2020-03-01",
        None,
    ]
    assert site.json("schedule", "trigger", "s")["output"][2] == ticks[0]["run"]
    assert "done failed done" in site.cli("schedule", "list").stdout
    assert [check.status for check in site.client.doctor() if check.name == "schedules"] == [
        "failed"
    ]
    site.client.schedules.remove("s")
    assert site.client.schedules.list() == []
