import pytest

from runner import ConflictError, InputError, NotFoundError
from runner.execution.slots import Slots
from runner.tools import load_tools
from tests.support import flow, step
from tests.support.in_process import make_executor

JOB = flow(step("a", "echo", {"value": 1}))
CALLER = flow({"id": "call", "workflow": "job"}, name="caller")


@pytest.fixture
def client(shared_site):
    shared_site.client.add(JOB)
    return shared_site.client


def names(versions):
    return [version.name for version in versions]


def test_a_retired_workflow_starts_nothing_and_keeps_its_history(shared_site, database_url):
    shared_site.set(database_url=database_url)
    client, changed = shared_site.client, flow(step("b", "echo"))
    run = shared_site.start(JOB)
    assert client.remove("job") == client.remove("job") == client.version("job")
    assert (client.workflows(), names(client.workflows(retired=True))) == ([], ["job"])
    for source in ("job", "job@1", JOB, changed):
        with pytest.raises(ConflictError, match="job was removed"):
            client.start(source)
    with pytest.raises(ConflictError, match="job was removed"):
        client.schedules.add("s", workflow="job", cron="0 2 * * *")
    assert client.workflows() == [] and "echo" in client.brief("job")
    assert [(one.current, one.retired) for one in client.versions("job")] == [(False, True)] * 2
    assert [one.id for one in client.runs(workflow="job")] == [run.id]

    assert str(client.add(JOB)) == "job@1" and client.version("job").current
    assert (names(client.workflows()), client.workflows(retired=True)) == (["job"], [])
    assert client.start("job@2").summary().version == 2


def test_runs_in_progress_finish_with_their_sub_workflows(shared_site, client):
    run, stores = shared_site.start(CALLER), shared_site.stores
    client.remove("caller"), client.remove("job")
    executor = make_executor(load_tools(None), stores, stores.claims)
    Slots("w", 1, stores.claims, executor, lambda _: None).advance("default")
    assert (run.state().status, run.state().output) == ("done", 1)
    client.approve("caller@1")
    with pytest.raises(InputError, match="job was removed"):
        client.start("caller")


def test_it_is_refused_with_all_that_uses_the_workflow(client):
    client.add(CALLER)
    client.add(flow({"id": "old", "workflow": "job@1"}, name="pinned"))
    client.add(flow(step("a", "echo"), name="pinned"))
    client.schedules.add("pin", workflow="pinned@1", cron="0 2 * * *")
    client.schedules.add("nightly", workflow="job", cron="0 2 * * *")
    client.schedules.pause("nightly")
    client.triggers.add("starts", event="paid", workflow="job@1")
    client.triggers.add("follows", after="job", workflow="pinned")
    with pytest.raises(ConflictError) as refusal:
        client.remove("job")
    assert sorted(str(refusal.value).split("\n  ")[1:]) == [
        'step "call" of the workflow caller@1 runs it',
        'step "old" of the workflow pinned@1 runs it',
        'the schedule "nightly" runs it',
        'the trigger "follows" follows its runs',
        'the trigger "starts" runs it',
    ]
    assert client.version("job").current
    client.schedules.remove("pin"), client.schedules.remove("nightly"), client.remove("caller")
    client.triggers.remove("starts"), client.triggers.remove("follows")
    assert client.remove("job").retired


def test_a_draft_does_not_bring_it_back_until_it_is_approved(client):
    client.propose(flow(step("old", "echo")))
    client.remove("job")
    assert client.drafts() == []
    draft = client.propose(flow(step("new", "echo"))).version
    assert client.drafts() == [draft]
    with pytest.raises(ConflictError, match="was removed"):
        client.start("job")
    client.approve(str(draft))
    assert client.start("job").summary().version == draft.version


def test_applying_it_again_brings_back_the_schedule_that_it_states(shared_site, client):
    (shared_site.folder / "flows").mkdir()
    shared_site.write("flows/job.json", JOB | {"schedule": {"cron": "0 2 * * *"}})
    client.apply("flows")
    client.schedules.remove("job"), client.remove("job")
    assert client.apply("flows")[0].outcome == "added"
    assert names(client.schedules.list()) == names(client.workflows()) == ["job"]


def test_a_version_or_an_unknown_name_is_refused(client):
    with pytest.raises(InputError, match="workflow reject job@1"):
        client.remove("job@1")
    with pytest.raises(NotFoundError, match='Did you mean "job"'):
        client.remove("jobs")
