"""Retrying from a step or on another version, and skipping."""

import pytest

from runner import ConflictError, InputError, NotFoundError
from tests.support import flow, statuses, step, until


@pytest.fixture(params=["in Redis", "archived"])
def settle(request, site):
    """Waits for a run to end; in one variant, also for it to leave Redis."""
    archived = request.param == "archived"
    site.set(archive_after=0 if archived else "1h")
    site.worker()

    def settle(run):
        state = run.wait(60)
        until(lambda: (site.stores.todos.header(run.id) is None) == archived, "the archive")
        return state

    return settle


@pytest.mark.slow
def test_retry_from_a_step_runs_it_and_its_dependents_again_with_new_keys(site, settle):
    run = site.start(
        flow(
            step("a", "echo"), step("b", "echo"), step("c", "echo"), step("d", "echo", needs=["a"])
        )
    )
    settle(run)
    with pytest.raises(NotFoundError, match='Did you mean "b"'):
        run.retry(from_step="bb")
    state = settle(run.retry(from_step="b"))
    assert [len(one.attempts) for one in state.steps] == [1, 2, 2, 1]
    assert sorted(site.calls()) == ["a", "b", "b", "c", "c", "d"]
    assert len({entry["key"] for entry in site.ledger()}) == 6
    assert [event.type for event in run.events()].count("run_completed") == 2


@pytest.mark.slow
def test_retry_on_a_new_version_keeps_the_results_of_unchanged_steps(site, settle):
    same = step("same", "echo", {"value": "{{ word }}"})
    reader = step("reader", "echo", {"value": "{{ changed }}"})
    follower = step("follower", "echo", {"value": {"a": 1, "b": 2}})
    inputs = {"word": {"type": "string"}}
    broken = step("last", "raises", {"kind": "permanent"})
    old = flow(same, step("changed", "echo", {"value": 1}), reader, follower, broken, inputs=inputs)
    run = site.start(old, {"word": "hi"})
    assert settle(run).status == "failed"

    site.client.add({**old, "inputs": {**inputs, "needed": {"type": "string"}}})
    with pytest.raises(InputError, match="needed"):
        run.retry(version=2)
    site.client.add(
        flow(
            {**same, "content": "Reworded.", "retry": 9},
            step("changed", "echo", {"value": 2}),
            reader,
            step("added", "echo", {"value": "{{ extra }}"}),
            follower,
            step("last", "echo", {"value": "{{ [same, reader, added, follower] }}"}),
            inputs={**inputs, "extra": {"default": "new"}},
        )
    )
    state = settle(run.retry(version=3))
    assert (state.version, state.output) == (3, ["hi", 2, "new", {"a": 1, "b": 2}])
    assert site.calls()[5:] == ["changed", "reader", "added", "last"]
    assert state.steps[-1].attempts[0].error == "PermanentError: no use"


@pytest.mark.slow
def test_skipping_a_failed_step_lets_the_run_go_on_with_the_given_output(site, settle):
    run = site.start(
        flow(
            step("bad", "raises", {"kind": "permanent"}),
            step("use", "echo", {"value": "{{ bad }}"}),
            step("worse", "raises", {"kind": "permanent"}, needs=[]),
        )
    )
    settle(run)
    state = settle(run.skip("bad", {"by": "hand"}))
    assert statuses(state) == {"bad": "done", "use": "done", "worse": "failed"}
    assert (state.steps[0].reason, state.steps[1].output) == ("skipped", {"by": "hand"})
    assert state.error.startswith('step "worse"')
    with pytest.raises(ConflictError, match="done already"):
        run.skip("use")
    assert settle(run.skip("worse")).status == "done"
    assert sorted(site.calls()) == ["bad", "use", "worse"]


def test_a_step_skipped_ahead_of_time_keeps_the_order_of_the_rest(site):
    site.worker()
    run = site.start(flow(step("a", "gate", {"name": "g"}), step("b", "echo"), step("c", "echo")))
    site.began("a")
    assert statuses(run.skip("b").state()) == {"a": "in_progress", "b": "done", "c": "pending"}
    assert run.skip("a").wait(60).status == "done"
    assert site.calls() == ["a", "c"]
