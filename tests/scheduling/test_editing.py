"""Changing a schedule under a guard, and reading its past."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.common.errors import ConflictError, InputError, StaleError
from runner.common.guards import Guard
from tests.support import flow, step
from tests.support.simulated_clock import ECHO, Simulation

HOOK = "https://hooks.example/T0/private"


def test_an_edit_keeps_what_it_does_not_name_and_creating_replaces_nothing(sim):
    added = sim.schedules.add("s", "job", "@daily", input=5, deadline=60, notify=[{"slack": HOOK}])
    edited = sim.schedules.edit("s", catch_up="all", deadline=None)
    assert edited == added.model_copy(
        update={"catch_up": "all", "deadline": None}
        | edited.model_dump(include={"warnings", "definition"})
    )
    with pytest.raises(InputError, match="catchup"):
        sim.schedules.edit("s", catchup="none")
    with pytest.raises(ConflictError, match="already a schedule named s"):
        sim.schedules.add("s", "job", "@daily", replace=False)
    assert sim.schedules.get("s").input == 5


def test_no_action_hits_a_schedule_that_has_changed_and_no_address_is_told(sim):
    schedules = sim.schedules
    seen = schedules.add("s", "job", "@daily")
    schedules.add("s", "job", "@hourly", notify=[{"slack": HOOK}])
    before, guard = schedules.get("s"), Guard({"cron": "@daily", "definition": seen.definition})
    for action in ("pause", "resume", "trigger", "remove", "edit"):
        with pytest.raises(StaleError, match='cron was "@daily", and is now "@hourly"') as stale:
            getattr(schedules, action)("s", guard=guard)
        assert "its definition is another" in str(stale.value) and "private" not in str(stale.value)
    assert schedules.get("s") == before
    assert schedules.pause("s", guard=Guard({"definition": before.definition})).paused
    with pytest.raises(StaleError, match="has been removed"):
        schedules.add("gone", "job", "@daily", guard=guard)


def test_of_triggers_that_saw_the_same_only_one_starts_a_run(shared_site, database_url):
    shared_site.set(database_url=database_url)
    schedules = Simulation(shared_site).schedules
    schedules.add("s", "job", "@daily")
    with ThreadPoolExecutor(4) as pool:
        guard = Guard({"triggeredAt": None})
        tries = [pool.submit(schedules.trigger, "s", guard=guard) for _ in range(4)]
    assert sum(isinstance(one.exception(), StaleError) for one in tries) == 3
    assert len(shared_site.client.runs()) == 1


@pytest.mark.parametrize("cron", ["0 2 * * *", "* * * * *"])
def test_the_days_of_a_pause_show_during_it_and_after_it(sim, cron):
    def worst():
        return [day.worst for day in sim.schedules.days("s", 7)]

    sim.set("2031-01-02T01:00:30")
    sim.schedules.add("s", "job", cron, tz="Europe/London")
    sim.schedules.pause("s")
    sim.go_to("2031-01-06T12:00:30")
    assert worst() == [None, None, *["paused"] * 5]
    during = sim.schedules.ticks("s", 3)
    assert [tick.reason for tick in during] == ["paused"] * 3
    assert sim.schedules.ticks("s", 2, before=during[0].at) == during[1:]
    sim.schedules.resume("s")
    assert worst() == [None, None, *["paused"] * 5] and sim.schedules.ticks("s", 3) == during


def test_a_failed_tick_has_its_cause(sim):
    sim.schedules.add("s", "job", "* * * * *")
    sim.site.client.add(flow(step("a", "echo"), inputs={"day": {"type": "string"}}))
    sim.go_to("00:01")
    [tick], [day] = sim.schedules.ticks("s"), sim.schedules.days("s", 1)
    assert tick.error == 'could not start: input "day" is missing'
    assert (day.counts, day.run) == ({"failed": 1}, tick.run)


def test_a_schedule_knows_what_declares_it(sim):
    sim.site.client.add(ECHO | {"schedule": {"cron": "@daily"}})
    (sim.site.folder / "jobs").mkdir()
    sim.site.write("jobs/schedules.yaml", "filed: {workflow: job, cron: '@daily'}")
    sim.site.client.apply("jobs")
    sim.schedules.add("own", "job", "@daily")
    assert [one.declared_by for one in sim.schedules.list()] == ["apply", "workflow", None]
