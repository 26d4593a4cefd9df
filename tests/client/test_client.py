import pytest

import runner
from runner import Client, InputError, Workflow
from tests.support import chain, flow, step, until


def test_every_public_name_resolves_and_no_other_does():
    assert [getattr(runner, name).__name__ for name in runner.__all__] == runner.__all__
    assert not hasattr(runner, "Settings")


def test_a_path_a_dict_and_a_workflow_are_one_version(site):
    sources = [site.folder / site.write("a.json", chain(2)), "a.json", chain(2)]
    sources.append(Workflow.model_validate(chain(2)))
    assert {str(site.client.add(source)) for source in sources} == {"chain@1"}


@pytest.mark.slow
def test_many_runs_come_back_in_order_and_the_client_leaves_no_process(site):
    (site.folder / "tools.py").rename("mine.py")
    with Client(home="elsewhere", tools="mine.py") as client:
        client.add(chain(3))
        states = client.wait_all(client.start_many("chain", range(100)), timeout=60)
        assert [state.output for state in states] == [n + 3 for n in range(100)]
        assert [worker.temporary for worker in client.workers()] == [True]
    until(lambda: not site.processes(), "the server and the temporary worker to leave")


def test_one_bad_input_among_many_starts_none(site):
    site.client.add(flow(step("a", "echo"), inputs={"n": {"type": "integer"}}))
    with pytest.raises(InputError, match=r"inputs\[2\]"):
        site.client.start_many("job", [{"n": 1}, {"n": 2}, {"n": "three"}])
    assert site.client.runs() == []


@pytest.mark.slow
def test_a_temporary_worker_that_dies_is_replaced(site):
    site.set(crash_budget=2)
    [poison] = site.start(flow(step("p", "kill_own_process"))).wait(60).steps
    assert (poison.status, poison.crashes) == ("failed", 2)


@pytest.mark.slow
def test_a_temporary_worker_that_cannot_start_ends_the_wait(site):
    with (site.folder / "tools.py").open("a") as tools:
        tools.write("\nimport sys\nassert '--temporary' not in sys.argv\n")
    with pytest.raises(runner.BriefrunError, match=r"as it started; see .*worker\.log"):
        site.start(chain(1), 0).wait(60)


@pytest.mark.slow
def test_a_temporary_worker_does_no_harm_to_a_run_whose_tools_it_lacks(site):
    site.write("other.py", "from runner import tool\n@tool\ndef other(): return 'theirs'")
    with Client(tools="other.py") as neighbour:
        theirs = neighbour.start(flow(step("a", "other", retry=0), name="theirs"))
        with pytest.raises(InputError, match='no tool "other"; name its file with --tools'):
            site.client.get(theirs.id).wait(60)
        assert site.start(chain(1), 0).wait(60).output == 1
        [done] = theirs.wait(60).steps
    assert (done.output, done.retries, done.attempts[0].outcome) == ("theirs", 0, "declined")


def test_settings_come_from_a_dot_env_file(site):
    site.write(".env", "\ufeffBRIEFRUN_MAX_STEPS=2\r\nUNRELATED=1\r\n")
    with pytest.raises(InputError, match="BRIEFRUN_MAX_STEPS"):
        site.client.add(chain(3))
