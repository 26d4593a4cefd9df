"""The schedule that a version states follows the current version."""

import pytest

from runner import ConflictError, InvalidWorkflowError
from tests.support import flow, step


def job(cron=None, value=1, name="job", **schedule):
    stated = {"schedule": {"cron": cron, **schedule}} if cron else {}
    return flow(step("a", "echo", {"value": value}), name=name, **stated)


def crons(site):
    return {one.name: one.cron for one in site.client.schedules.list()}


def test_it_is_set_moved_rolled_back_and_removed_with_the_version(site):
    client = site.client
    client.start(job("0 5 * * *")).cancel()
    client.propose(job("0 6 * * *"))
    assert crons(site) == {}
    client.approve("job@2")
    client.add(job("0 7 * * *"))
    assert crons(site) == {"job": "0 7 * * *"}
    client.reject("job@3")
    assert crons(site) == {"job": "0 6 * * *"}
    client.add(job())
    assert crons(site) == {}


def test_what_a_person_has_changed_stays(site):
    client = site.client
    client.add(job("0 6 * * *"))
    client.schedules.add("job", "job", "30 6 * * *", overlap="queue", input="mine")
    client.add(job("0 6 * * *", value=2))
    assert crons(site) == {"job": "30 6 * * *"}
    client.add(job("0 7 * * *"))
    [moved] = client.schedules.list()
    assert (moved.cron, moved.overlap, moved.input) == ("0 7 * * *", "queue", "mine")
    client.schedules.add("job", "job", "30 7 * * *")
    client.add(job())
    assert crons(site) == {"job": "30 7 * * *"}


@pytest.mark.parametrize("name", ["job", "other"])
def test_a_schedule_that_a_person_made_is_not_taken_and_then_nothing_changes(site, name):
    client = site.client
    first = client.add(job(name=name))
    client.schedules.add("job", name, "0 1 * * *")
    with pytest.raises(ConflictError, match=f"already runs {name}"):
        client.add(job("0 6 * * *"))
    assert (client.workflows(), crons(site)) == ([first], {"job": "0 1 * * *"})


def test_apply_sets_it_and_show_prints_it_back(site):
    (site.folder / "jobs").mkdir()
    site.write("jobs/job.json", job("@daily", tz="Asia/Tokyo", input={"day": "{{ run.date }}"}))
    site.client.apply("jobs")
    assert site.client.schedules.get("job").tz == "Asia/Tokyo"
    printed = site.write("again.md", site.client.brief("job"))
    assert site.client.validate(printed) == site.client.workflow("job")


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        (job("0 25 * * *"), "schedule.cron: the cron expression"),
        (job("@daily", input="{{ a }}"), "may use only run.scheduledFor"),
        (job("@daily") | {"inputs": {"day": {}}}, 'needs a value for the input "day"'),
        (job() | {"schedule": "@daily"}, "schedule: must be an object"),
    ],
)
def test_one_that_could_not_start_is_a_fault(site, document, fault):
    with pytest.raises(InvalidWorkflowError, match=fault):
        site.client.validate(document)
