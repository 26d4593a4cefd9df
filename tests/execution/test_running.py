"""Steps on real workers: order, retries, failure, cancelling and versions."""

import os
import signal

import pytest

from runner import ConflictError, WaitTimeoutError
from tests.support import chain, flow, statuses, step, until
from tests.support.site import is_running
from tests.support.tools import odd_value

QUICK = {"limit": 2, "delay": "10ms"}


@pytest.mark.slow
def test_retries_are_counted_though_all_workers_and_the_server_die_between_attempts(site):
    server = site.own_redis()
    run = site.start(flow(step("try", "flaky", {"failures": 2}, retry={"delay": 2, "factor": 1})))
    for failures in (1, 2):
        worker = site.worker()
        site.began("try", failures)
        until(lambda: run.state().steps[0].next_attempt_at, "the back-off")
        worker.kill()
        server.restart()
        waiting = run.state()
        assert (waiting.status, waiting.steps[0].status) == ("running", "failed")
        assert waiting.steps[0].retries == failures - 1

    site.worker()
    [done] = run.wait(60).steps
    assert (done.status, done.retries, done.crashes, done.error) == ("done", 2, 0, None)
    assert done.attempts[2].started_at >= waiting.steps[0].next_attempt_at
    assert [(a.outcome, a.error, a.log) for a in done.attempts] == [
        ("failed", "ConnectionError: failure 1", ["try 1"]),
        ("failed", "ConnectionError: failure 2", ["try 2"]),
        ("done", None, ["try 3"]),
    ]
    assert len({attempt.worker for attempt in done.attempts}) == 3
    assert len({entry["key"] for entry in site.ledger()}) == 1


@pytest.mark.slow
def test_a_step_fails_at_its_limit_and_retry_repeats_no_finished_step(site):
    site.worker()
    run = site.start(
        flow(
            step("before", "echo", {"value": 1}),
            step("broken", "fails_until", {"name": "disk"}, retry=QUICK),
            step("after", "echo", {"value": "{{ [before, broken] }}"}),
            step("aside", "echo", needs=["before"]),
            output="{{ after }}",
        )
    )
    failed = run.wait(60)
    assert statuses(failed) == {
        "before": "done",
        "broken": "failed",
        "after": "pending",
        "aside": "done",
    }
    broken = failed.steps[1]
    assert (failed.status, broken.retries, broken.reason) == ("failed", 2, "retry_limit")
    assert failed.error == 'step "broken": OSError: disk is not fixed'
    assert broken.traceback.startswith("Traceback") and "in fails_until" in broken.traceback

    assert run.retry().wait(60).steps[1].retries == 5, "a retry brings a whole new budget"
    site.open("disk")
    done = run.retry().wait(60)
    assert (done.status, done.output, done.error) == ("done", [1, "mended"], None)
    assert done.steps[1].retries == 6
    assert sorted(site.calls()) == ["after", "aside", "before", *["broken"] * 7]
    assert len({entry["key"] for entry in site.ledger(step="broken")}) == 1
    with pytest.raises(ConflictError, match="is done"):
        run.retry()


@pytest.mark.slow
def test_a_run_cancelled_while_no_worker_is_alive_never_runs(site):
    cancelled = site.start(chain(2), 0)
    assert cancelled.cancel()
    later = site.start(chain(2), 0)
    site.worker()
    assert later.wait(60).status == "done"
    assert site.calls(run=cancelled.id) == []
    assert statuses(cancelled.state()) == {"s1": "cancelled", "s2": "cancelled"}
    assert not cancelled.cancel()
    assert cancelled.retry().wait(60).output == 2


@pytest.mark.slow
def test_a_run_cancelled_in_mid_step_stays_cancelled_and_its_late_result_is_rejected(site):
    worker = site.worker()
    run = site.start(flow(step("slow", "gate", {"name": "g"}), step("next", "echo")))
    site.began("slow")
    with pytest.raises(ConflictError, match="still running"):
        run.retry()
    run.cancel()
    worker.said("no longer ours")
    site.open("g")
    assert until(lambda: site.ledger("end"))[0]["cancelled"]
    assert worker.stop() == 0
    state = run.state()
    assert (state.status, state.steps[0].output) == ("cancelled", None)
    assert statuses(state) == {"slow": "cancelled", "next": "cancelled"}
    assert site.calls() == ["slow"]


@pytest.mark.slow
def test_another_worker_goes_on_with_the_step_of_a_killed_one(site):
    site.set(lease="10m")  # So that only the closed socket can tell of the death.
    first = site.worker()
    run = site.start(flow(step("a", "echo"), step("b", "gate", {"name": "g"}), step("c", "echo")))
    site.began("b")
    second = site.worker()
    os.kill(first.process.pid, signal.SIGKILL)
    assert site.began("b", 2)["pid"] == second.state.pid
    assert not is_running(first.state.pid), "a worker process dies with its supervisor"
    site.open("g")
    state = run.wait(60)
    assert (state.status, state.steps[1].crashes, state.steps[1].retries) == ("done", 1, 0)
    assert [attempt.outcome for attempt in state.steps[1].attempts] == ["lost", "done"]
    assert site.calls() == ["a", "b", "b", "c"]


@pytest.mark.slow
def test_a_run_keeps_its_version_when_another_arrives_even_through_a_crash(site):
    def version(word):
        return flow(step("hold", "gate", {"name": "g"}), step("say", "echo", {"value": word}))

    worker = site.worker()
    old = site.start(version("one"))
    site.began("hold")
    assert site.client.add(version("two")).version == 2
    os.kill(worker.state.pid, signal.SIGKILL)
    site.began("hold", 2)
    site.open("g")
    states = site.client.wait_all([old, site.client.start("job")], 60)
    assert [(state.version, state.output) for state in states] == [(1, "one"), (2, "two")]


@pytest.mark.slow
def test_steps_that_need_nothing_of_each_other_run_side_by_side(site):
    branches = [step(name, "gate", {"name": "g"}, needs=[]) for name in ("a", "b", "c")]
    run = site.start(flow(*branches, step("join", "echo", {"value": "{{ a + b + c }}"})))
    site.worker()
    until(lambda: len(site.calls()) == 3, "all three branches")
    with pytest.raises(WaitTimeoutError):
        run.wait(0.05)
    site.open("g")
    assert run.wait(60).output == 3


@pytest.mark.slow
def test_a_long_run_does_not_starve_a_short_one(site):
    long, short = site.start(chain(40, name="long"), 0), site.start(chain(2), 0)
    site.worker("--concurrency", 1)
    site.client.wait_all([long, short], 60)
    assert [entry["run"] for entry in site.ledger()][:6].count(short.id) == 2


def test_each_way_for_an_attempt_to_end_has_its_reason(site):
    ends = [
        step("permanent", "raises", {"kind": "permanent", "text": "x" * 3000}),
        step("later", "raises", {"kind": "later"}, retry={"delay": "1h"}),
        step("exit", "raises", {"kind": "exit"}, retry=0),
        step("template", "echo", {"value": "{{ input.missing }}"}),
        step("argument", "add_one", {"n": "{{ input }}"}),
        step("unmet", "echo", when="{{ input.n > 1 }}"),
        step("sees", "echo", {"value": "{{ [unmet] }}"}),
    ]
    state = site.start(flow(*({**one, "needs": []} for one in ends)), {"n": 1}).wait(60)
    found = {one.id: one for one in state.steps}
    assert {id: (one.status, one.reason, one.retries) for id, one in found.items()} == {
        "permanent": ("failed", "permanent", 0),
        "later": ("done", None, 0),
        "exit": ("failed", "retry_limit", 0),
        "template": ("failed", "permanent", 0),
        "argument": ("failed", "permanent", 0),
        "unmet": ("done", "skipped", 0),
        "sees": ("done", None, 0),
    }
    first, second = found["later"].attempts
    assert (second.started_at - first.finished_at).total_seconds() >= 0.3
    assert found["permanent"].error == "PermanentError: " + "x" * 3000
    assert "missing" in found["template"].error
    assert found["sees"].output == [None]
    assert "unmet" not in site.calls()


def test_a_faulty_output_template_fails_the_run_by_name(site):
    state = site.start(flow(step("a", "echo", {"value": {}}), output="{{ a.gone }}")).wait(60)
    assert (state.status, statuses(state)) == ("failed", {"a": "done"})
    assert state.error.startswith("output: ") and "gone" in state.error


@pytest.mark.slow
def test_an_odd_value_is_kept_exactly_or_fails_its_step_by_name(site, database_url):
    site.set(database_url=database_url, archive_after=0, max_value_bytes=10**7)
    kept = ["nul", "surrogate", "big integer", "empty", "bytes"]
    refused = ["nan", "vast integer", "100 MB", "half made"]
    site.worker()
    site.client.add(
        flow(
            step("make", "odd", {"kind": "{{ input }}"}),
            step("use", "echo", {"value": "{{ make }}"}),
        )
    )
    runs = site.client.start_many("job", kept + refused)
    runs.append(site.start(flow(step("e", "raises", {"kind": "permanent", "text": "\0\ud800"}))))
    live = site.client.wait_all(runs, 60)
    assert [state.output for state in live[:5]] == [odd_value(kind) for kind in kept]
    for state in live[5:9]:
        assert state.error.startswith('step "make": the output of tool "odd"')
    assert "BRIEFRUN_MAX_VALUE_BYTES" in live[7].error
    assert live[9].steps[0].error == "PermanentError: \0\\ud800"

    until(lambda: not any(site.stores.todos.newest_first()), "the archive")
    assert [run.state() for run in runs] == live
    assert site.json("status", runs[1].id)["output"] == "a\ud800b"
    assert "a\\ud800b" in site.cli("status", runs[1].id).stdout


@pytest.mark.slow
def test_events_tell_the_run_in_order_and_resume_from_any_cursor(site):
    run = site.start(flow(step("a", "flaky", {"failures": 1}, retry=QUICK), output="{{ a }}"))
    events = list(run.events(follow=True))
    attempt = ["todo_updated", "tool_start", "tool_end", "todo_updated"]
    assert [event.type for event in events] == [
        *("plan_created", "todos_added", "run_started", *attempt, *attempt),
        *("progress", "todos_completed", "run_completed"),
    ]
    moves = [event.data["status"] for event in events if event.type == "todo_updated"]
    assert moves == ["in_progress", "failed", "in_progress", "done"]
    assert events[-3].data["percentage"] == 100
    for position, event in enumerate(events):
        assert list(run.events(event.cursor)) == events[position + 1 :]


def test_a_step_gets_all_its_outputs_in_a_run_whose_values_are_too_large_for_a_claim(site):
    site.worker()
    sizes = {"id": "sizes", "value": "{{ [big | length, small] }}"}
    run = site.start(
        flow(step("small", "echo", {"value": 7}), step("big", "odd", {"kind": "500 kB"}), sizes)
    )
    assert run.wait(60).output == [500_000, 7]
