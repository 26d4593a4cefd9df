"""Tools that hang, die, or must not run twice."""

import os
import signal

import pytest

from tests.support import chain, flow, statuses, step, until
from tests.support.site import is_running

pytestmark = pytest.mark.slow


def test_a_tool_that_kills_its_process_fails_at_its_budget_and_the_others_finish(site):
    site.worker()
    healthy = [site.start(flow(step("h", "gate", {"name": "g"}), name="well")) for _ in range(2)]
    site.began("h", 2)
    [poison] = site.start(flow(step("p", "kill_own_process"))).wait(120).steps
    assert (poison.status, poison.reason, poison.crashes) == ("failed", "crash_budget", 5)
    assert [attempt.outcome for attempt in poison.attempts] == ["lost"] * 2 + ["crashed"] * 3
    assert "killed by signal 9" in poison.error and "BRIEFRUN_CRASH_BUDGET" in poison.error
    [again] = site.client.start("job").wait(120).steps
    assert {attempt.outcome for attempt in again.attempts} == {"crashed"}, "the tool is known now"
    site.open("g")
    for state in site.client.wait_all(healthy, 60):
        assert state.status == "done" and state.steps[0].crashes <= 2


def test_timing_out_more_steps_than_there_are_slots_keeps_full_capacity(site):
    site.worker("--concurrency", 3)
    site.client.add(flow(step("hang", "gate", {"name": "never"}, timeout="100ms", retry=0)))
    for state in site.client.wait_all(site.client.start_many("job", [None] * 8), 60):
        assert state.error == 'step "hang": timed out after 0.1s'
    site.start(flow(*(step(f"s{n}", "gate", {"name": "g"}, needs=[]) for n in range(3))))
    until(lambda: {"s0", "s1", "s2"} <= set(site.calls()), "three steps at once")


def test_a_process_with_too_many_stuck_threads_is_replaced_while_it_drains(site):
    site.set(max_stuck_threads=2)
    worker = site.worker()
    steady = site.start(flow(step("steady", "gate", {"name": "g"}), name="steady"))
    site.began("steady")
    site.client.add(flow(step("hang", "gate", {"name": "never"}, timeout="50ms", retry=0)))
    site.client.start_many("job", [None] * 2)
    until(lambda: [s for s in worker.states() if s.pid != worker.state.pid], "a replacement")
    assert is_running(worker.state.pid)
    site.open("g")
    assert steady.wait(60).steps[0].crashes == 0
    until(lambda: not is_running(worker.state.pid), "the old process to leave")


def test_a_step_that_timed_out_goes_on_in_a_child_which_is_killed_at_its_timeout(site):
    worker = site.worker()
    hang = step("hang", "gate", {"name": "never"}, timeout="500ms", retry={"limit": 1, "delay": 0})
    [state] = site.start(flow(hang)).wait(60).steps
    assert [attempt.outcome for attempt in state.attempts] == ["timed_out", "timed_out"]
    in_thread, in_child = (entry["pid"] for entry in site.ledger())
    assert in_thread == worker.state.pid != in_child
    assert not is_running(in_child)


def test_an_async_tool_is_interrupted_by_a_timeout_and_by_a_cancel(site):
    site.worker()
    site.start(flow(step("late", "async_gate", {"name": "g"}, timeout="300ms", retry=0)))
    run = site.start(flow(step("unwanted", "async_gate", {"name": "g"})))
    site.began("unwanted")
    run.cancel()
    until(lambda: sorted(site.calls(what="interrupted")) == ["late", "unwanted"])
    site.open("g")
    assert run.retry().wait(60).output == "through"


def test_an_isolated_tool_reports_like_any_other_and_dies_with_a_cancel_or_its_worker(site):
    worker = site.worker()
    flaky = step("f", "isolated_flaky", {"failures": 1}, retry={"delay": 0})
    failed, done = site.start(flow(flaky)).wait(60).steps[0].attempts
    assert "in flaky" in failed.traceback and (done.outcome, done.log) == ("done", ["try 2"])

    def is_gone(call):
        return not (is_running(call["pid"]) or is_running(call["program"]))

    run = site.start(flow(step("i", "isolated_program", {"name": "g"})))
    first = site.began("i")
    run.cancel()
    until(lambda: is_gone(first), "the cancel to kill the child and its program")
    run.retry()
    second = site.began("i", 2)
    os.kill(worker.state.pid, signal.SIGKILL)
    until(lambda: is_gone(second), "the child and its program to die with their worker")


def test_ctrl_c_lets_a_tools_program_finish_and_no_stuck_pool_holds_up_the_exit(site):
    worker = site.worker()
    assert site.start(flow(step("forks", "use_a_pool", timeout=50, retry=0))).wait(60).output == 45
    site.start(flow(step("stuck", "stuck_in_a_pool", timeout=0.5, retry=0))).wait(60)
    run = site.start(flow(step("p", "program", {"name": "g"})))
    site.began("p")
    worker.signal(signal.SIGINT)
    until(lambda: not worker.states(), "the drain")
    site.open("g")
    assert worker.process.wait(60) == 0
    assert run.state().output == 0


def test_an_at_most_once_call_is_repeated_only_by_a_retry_that_names_it(site):
    worker = site.worker()
    run = site.start(flow(step("first", "echo"), step("pay", "gate_once", {"name": "g"})))
    site.began("pay")
    os.kill(worker.state.pid, signal.SIGKILL)
    pay = run.wait(60).steps[1]
    assert (pay.status, pay.reason, pay.crashes) == ("failed", "at_most_once", 1)
    assert f"briefrun retry {run.id} --from pay" in pay.error
    site.open("g")
    assert run.retry().wait(60).status == "failed"
    assert run.retry(from_step="first").wait(60).status == "failed"
    assert site.calls(step="pay") == ["pay"]

    assert run.retry(from_step="pay").wait(60).status == "done"
    assert len({entry["key"] for entry in site.ledger(step="pay")}) == 2


def test_an_at_most_once_tool_is_retried_after_retry_after_but_not_after_an_error(site):
    state = site.start(
        flow(
            step("asks", "raises_once", {"kind": "later"}),
            step("breaks", "fails_once_until", {"name": "never"}),
        )
    ).wait(60)
    assert statuses(state) == {"asks": "done", "breaks": "failed"}
    assert site.calls() == ["asks", "asks", "breaks"]

    run = site.start(flow(step("typo", "gate_once", {"name": "{{ input }}"})), [1])
    assert run.wait(60).steps[0].reason == "permanent"
    site.open("g")
    site.client.add(flow(step("typo", "gate_once", {"name": "g"})))
    assert run.retry(version=3).wait(60).status == "done", "bad arguments are no call"


def test_a_worker_without_the_tool_fails_the_attempt_by_name(site):
    site.write("few.py", "from runner import tool\n@tool\ndef other(): ...")
    site.worker("--tools", "few.py")
    workflow = chain(1)
    workflow["steps"][0]["retry"] = 0
    assert 'this worker has no tool "add_one"' in site.start(workflow, 0).wait(60).error


def test_a_forked_child_that_leaves_the_tool_exits_with_its_status_and_commits_nothing(site):
    site.worker()
    forks = step("forks", "fork", {"ending": "{{ item }}"}, forEach="{{ input }}", retry=0)
    assert site.start(flow(forks), ["return", "exit", "raise"]).wait(60).output == [0, 3, 1]


def test_a_slot_goes_on_after_a_timeout_that_is_shorter_than_the_one_before(site):
    site.worker("--concurrency", 1)
    hang = step("hang", "gate", {"name": "g"}, timeout="100ms", retry=0, onError="continue")
    run = site.start(flow(step("a", "add_one", {"n": 0, "seconds": 1.2}), hang, step("b", "echo")))
    assert statuses(run.wait(60)) == {"a": "done", "hang": "failed", "b": "done"}
    site.open("g")
    until(lambda: site.ledger("end", step="hang", cancelled=True), "the late end")
    assert site.start(chain(3), 0).wait(60).output == 3
    assert run.state().steps[1].output is None
