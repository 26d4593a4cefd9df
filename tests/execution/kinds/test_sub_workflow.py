"""Sub-workflows. One worker with one slot serves parents and children alike."""

import pytest

from runner import InputError
from runner.runs.archiving import archive_batch
from tests.support import flow, step, until

NUMBER = {"n": {"type": "integer"}}


@pytest.fixture
def site(busy_site):
    return busy_site


def calling(name, args=None, **fields):
    return {"id": "sub", "workflow": name, "args": args or {}, **fields}


def child_of(run):
    return run.child(until(lambda: run.state().steps[-1].child, "the child"))


def test_a_parent_and_its_children_finish_on_one_slot_with_the_versions_of_its_start(site):
    site.client.add(flow(step("a", "add_one", {"n": "{{ n }}"}), name="inner", inputs=NUMBER))
    site.client.add(flow(calling("inner", {"n": "{{ n }}"}), name="middle", inputs=NUMBER))
    each = calling(
        "middle", {"n": "{{ item }}"}, forEach="{{ input }}", doneWhen="{{ output > item }}"
    )
    run = site.start(flow({"id": "nap", "sleep": "1d"}, each), [1, 2, 3])
    site.client.add(flow(step("a", "echo"), name="inner", inputs=NUMBER))
    state = run.skip("nap").wait(60)
    assert state.output == [2, 3, 4]
    assert run.child(state.steps[1].subtasks[0].child).state().parent == run.id


def test_retrying_the_parent_goes_on_within_its_archived_child(site):
    site.client.add(
        flow(
            step("once", "echo"), step("b", "fails_until", {"name": "disk"}, retry=0), name="frail"
        )
    )
    run = site.start(flow(calling("frail")))
    error, child = run.wait(60).error, child_of(run)
    assert f'frail, run {child.id}, failed: step "b"' in error
    archive_batch(site.stores, 0)
    site.open("disk")
    assert run.retry().wait(60).output == "mended"
    assert site.calls(run=child.id) == ["once", "b", "b"]
    assert run.retry(from_step="sub").wait(60).steps[0].child != child.id


@pytest.mark.parametrize("ending", ["cancel", "timeout", "skip"])
def test_the_end_of_a_step_reaches_down_and_the_clean_up_there_runs(site, ending):
    site.client.add(
        flow({"id": "nap", "sleep": "1d"}, step("tidy", "echo", always=True), name="sleeper")
    )
    site.client.add(flow(calling("sleeper"), name="between"))
    run = site.start(flow(calling("between", timeout="1s" if ending == "timeout" else "1h")))
    grandchild = child_of(child_of(run))
    until(lambda: grandchild.state().status != "pending")
    {"cancel": run.cancel, "skip": lambda: run.skip("sub"), "timeout": lambda: None}[ending]()
    assert (
        run.wait(60).status == {"cancel": "cancelled", "skip": "done", "timeout": "failed"}[ending]
    )
    assert (grandchild.state().status, site.calls(run=grandchild.id)) == ("cancelled", ["tidy"])


def test_a_parent_cleans_up_after_its_child_and_a_second_cancel_reaches_down(site):
    site.client.add(flow({"id": "nap", "sleep": "1d", "always": True}, name="slow-to-leave"))
    run = site.start(flow(calling("slow-to-leave"), step("tidy", "echo", always=True)))
    child = run.child(until(lambda: run.state().steps[0].child))
    until(lambda: child.state().status == "waiting")
    assert child.state().scheduled_for == run.state().scheduled_for
    run.cancel()
    assert site.start(flow(step("other", "echo"), name="other")).wait(60).status == "done"
    assert (child.state().status, run.state().steps[1].attempts) == ("waiting", [])
    run.cancel()
    assert (child.state().status, run.state().status) == ("cancelled", "cancelled")


def test_a_child_that_timed_out_is_retried_once_it_has_ended(site):
    site.client.add(
        flow({"id": "nap", "sleep": "1d"}, step("tidy", "echo", always=True), name="late")
    )
    run = site.start(flow(calling("late", timeout="300ms", retry={"limit": 1, "delay": 0})))
    state = run.wait(60)
    assert "timed out" in state.error and site.calls(run=state.steps[0].child) == ["tidy", "tidy"]


def test_a_childs_question_shows_in_its_parent_and_causes_no_overlap(site):
    site.client.add(flow({"id": "ok", "approval": "Pay?"}, name="asker"))
    site.client.add(flow(calling("asker", forEach="{{ [1] }}"), name="nightly"))
    site.client.schedules.add("s", "nightly", "@yearly")
    run = site.client.schedules.trigger("s")
    asked = next(
        one for one in run.events(follow=True, timeout=60) if one.type == "approval_requested"
    )
    assert [one.run for one in site.client.approvals()] == [asked.data["run"]]
    until(lambda: site.stores.monitor.unfinished_runs("s") == [], "it not to count as going")
    run.child(asked.data["run"]).decide("ok", True)
    assert run.wait(60).output == [{"approved": True, "note": None}]


def test_recursion_ends_at_the_limit_and_a_bad_call_starts_nothing(site):
    assert "BRIEFRUN_MAX_DEPTH" in site.start(flow(calling("again"), name="again")).wait(60).error
    site.client.add(flow(step("a", "echo"), name="typed", inputs=NUMBER))
    for call, message in [
        (calling("tyed"), 'Did you mean "typed"'),
        (calling("typed"), 'needs its input "n"'),
        (calling("typed", {"n": 1, "m": 2}), 'has no input "m"'),
    ]:
        with pytest.raises(InputError, match=message):
            site.start(flow(call))
