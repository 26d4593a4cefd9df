"""The schedule that a version states follows the current version."""

import pytest

from runner import ConflictError, Guard, InvalidWorkflowError, StaleError, UnconfirmedError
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


def effects_of(change, *arguments):
    with pytest.raises(UnconfirmedError) as refusal:
        change(*arguments, guard=Guard())
    return refusal.value.consequences.effects


def test_a_release_says_what_it_would_break_and_changes_nothing_until_that_is_confirmed(site):
    client, strict = site.client, job() | {"inputs": {"day": {"type": "string"}}}
    client.add(job())
    client.schedules.add("nightly", "job", "@daily")
    client.schedules.add("dated", "job", "@daily", input={"day": "{{ run.date }}"})
    client.triggers.add("order", "job", event="order", input={"id": "{{ event.key }}"})
    client.add(flow({"id": "call", "workflow": "job"}, name="parent"))
    client.propose(strict)
    for effects in (
        effects_of(client.approve, "job@2"),
        effects_of(client.add, strict | {"goal": "."}),
    ):
        count, schedule, trigger, caller = effects
        assert count == "This breaks 3 of 4 uses of job."
        assert schedule.startswith('The schedule "nightly" fails from now on') and "day" in schedule
        assert 'trigger "order"' in trigger and 'step "call" of the workflow parent' in caller
    assert effects_of(client.reject, "job@1")[0] == "This breaks 4 of 4 uses of job."
    assert [one.status for one in client.versions("job")] == ["approved", "draft"]

    client.approve("job@2", guard=Guard(confirmed=True))
    client.add(strict | {"goal": "It breaks nothing more."}, guard=Guard())


def test_a_rejection_says_which_version_takes_over_and_an_approval_which_schedule_ends(site):
    client = site.client
    client.add(job("0 6 * * *")), client.add(job(value=2)), client.approve("job@1")
    assert effects_of(client.approve, "job@2")[1] == 'The schedule "job" ends.'
    assert effects_of(client.reject, "job@1")[0] == (
        "job@2, which had been rolled back, becomes the current version, and new runs get it."
    )
    assert crons(site) == {"job": "0 6 * * *"}
    for change in (client.approve, client.reject, client.start):
        with pytest.raises(StaleError, match="current version was 2, and is now 1"):
            change("job@2", guard=Guard({"currentVersion": 2}))
    client.reject("job@2", guard=Guard({"currentVersion": 1}))
