"""A change is turned down if the run is not as it was shown, and asks before it loses work."""

from functools import partial

import pytest

from runner import ConflictError, Guard, InputError, StaleError, UnconfirmedError
from runner.common.guards import expecting
from tests.support import flow, step, until

ASK = Guard()
BAD = step("bad", "fails_for", {"value": "x", "bad": ["x"]})
EACH = step("each", "fails_for", {"value": "{{ item }}", "bad": [1, 3]}, forEach="{{ input }}")


@pytest.fixture
def site(worked_site):
    return worked_site


def ended(site, workflow, input=None):
    (run := site.start(workflow, input)).wait(60)
    return run


def asked(change):
    with pytest.raises(UnconfirmedError) as refusal:
        change()
    return refusal.value.consequences


def test_skipping_a_list_says_how_many_results_go_and_consent_covers_only_those(site):
    run = ended(site, flow(EACH), [*range(6)])
    first = asked(lambda: run.skip("each", guard=ASK))
    assert first.effects[0].startswith('4 of the 6 items of step "each" have a result.')
    assert first.effects[1].endswith("such as each.1.") and run.state().status == "failed"

    run.skip("each.1", "mended", guard=ASK).wait(60)
    second = asked(lambda: run.skip("each", guard=Guard(confirmed=[first.digest])))
    assert second.effects[0].startswith("5 of the 6 items")
    assert run.skip("each", [], guard=Guard(confirmed=[second.digest])).wait(60).output == []


def test_a_retry_asks_only_about_finished_work_that_a_plain_retry_would_keep(site):
    def job(value):
        pay = step("pay", "note", {"value": value}, undo={"tool": "note"})
        each = EACH | {"forEach": "{{ input if pay else [] }}"}
        return flow(step("kept", "note"), pay, each, step("tidy", "note", always=True), name="pay")

    run = ended(site, job(1), [*range(5)])
    run.retry(guard=ASK).wait(60)
    site.client.add(job(2))
    assert asked(lambda: run.retry(version=2, guard=ASK)).effects == (
        "This repeats 2 finished steps, side effects included.",
        'Step "pay" runs again.',
        'Step "each" runs again for 3 finished items.',
    )
    assert asked(lambda: run.retry(from_step="each.2", guard=ASK)).effects[1] == (
        'Step "each" runs again for 1 finished item.'
    )
    assert (run.state().version, site.calls(run=run.id).count("pay")) == (1, 1)

    other = site.client.start("pay@1", [0, 1])
    other.wait(60)
    both = asked(lambda: site.client.retry_many(workflow="pay", version=2, guard=ASK))
    assert both.effects == (
        "In 2 runs, this repeats 2 finished steps, side effects included.",
        'Step "pay" runs again in 2 runs.',
        'Step "each" runs again for 4 finished items.',
    )
    site.client.retry_many(workflow="pay", version=2, guard=Guard(confirmed=[both.digest]))
    assert [one.wait(60).version for one in (run, other)] == [2, 2]


def test_a_retry_counts_the_items_of_a_block_whose_steps_have_changed(site):
    def job(value):
        inner = [step("pay", "note", {"value": value}), EACH | {"id": "try", "forEach": None}]
        return flow({"id": "each", "forEach": "{{ input }}", "steps": inner}, name="block")

    run = ended(site, job(1), [0, 1, 2])
    site.client.add(job(2))
    assert asked(lambda: run.retry(version=2, guard=ASK)).effects[1:] == (
        'Step "each.pay" runs again for 3 finished items.',
    )


def test_a_change_is_turned_down_with_what_differs(site):
    run = ended(site, flow(BAD))
    shown = Guard(expecting(run.summary(), "status", "resumes"))
    run.retry(guard=shown).wait(60)
    for change in (run.retry, run.undo, run.cancel):
        with pytest.raises(StaleError, match=r"since it was shown: resumes was 0, and is now 1$"):
            change(guard=shown)
    with pytest.raises(StaleError, match='status was "pending", and is now "failed"'):
        run.skip("bad", guard=Guard({"status": "pending"}))
    with pytest.raises(InputError, match=r'has no field "state". Did you mean "status"'):
        run.retry(guard=Guard({"state": "failed"}))
    assert site.calls(run=run.id) == ["bad", "bad"]


def test_two_cancels_that_both_saw_it_running_leave_the_clean_up_alone(site, monkeypatch):
    run = site.start(
        flow({"id": "nap", "sleep": "1h"}, step("tidy", "gate", {"name": "g"}, always=True))
    )
    until(lambda: run.state().status == "waiting")
    before = run.summary()
    monkeypatch.setattr(run, "summary", lambda: before)
    for _ in range(2):
        assert run.cancel(guard=Guard({"cleaningUp": False}))
    site.began("tidy"), site.open("g")
    assert run.wait(60).steps[1].status == "done"


def test_try_now_ends_a_back_off_of_a_step_or_an_item(site):
    slowly = {"retry": {"limit": 1, "delay": "1h"}}
    each = step("each", "flaky", {"failures": "{{ item }}"}, forEach="{{ [0, 1] }}", **slowly)
    run = site.start(flow(step("a", "flaky", {"failures": 1}, **slowly), each))
    until(lambda: run.step("a").next_attempt_at)
    run.try_now("a", guard=Guard(expecting(run.step("a"), "nextAttemptAt")))
    until(lambda: run.step("each").items and run.step("each.1").next_attempt_at)
    run.try_now("each.1")
    state = run.wait(60)
    assert (state.output, state.steps[0].retries) == (["worked", "worked"], 1)
    with pytest.raises(ConflictError, match="is not waiting for its next attempt"):
        run.try_now("a")


def test_a_cancel_an_undo_and_the_skip_of_a_sub_workflow_count_what_was_done(site):
    each = step("each", "note", forEach="{{ [1, 2, 3] }}", undo={"tool": "note"})
    run = site.start(flow(each, {"id": "nap", "sleep": "1h"}))
    until(lambda: run.step("nap").wake_at)
    for change in (run.cancel, run.undo):
        assert asked(partial(change, guard=ASK)).effects == (
            "This reverses what 1 step did.",
            'Step "each" is undone for 3 items.',
        )
    assert run.skip("nap").wait(60).undoable and not run.cancel(guard=ASK)

    site.client.add(flow(step("a", "note"), BAD, name="kid"))
    run = ended(site, flow({"id": "call", "workflow": "kid"}))
    assert "has 1 result of steps" in asked(lambda: run.skip("call", guard=ASK)).effects[0]
