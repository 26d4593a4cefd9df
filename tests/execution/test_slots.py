"""How a slot divides its time, played in this process."""

import asyncio
import threading

import pytest

from runner.execution import slots
from runner.execution.calls.permits import Permits
from runner.execution.calls.threads import ToolThreads
from runner.tools import Tool, ToolRegistry, load_tools
from tests.support import chain, flow, statuses, step, until
from tests.support.in_process import make_executor


@pytest.fixture
def runs(shared_site):
    shared_site.client.add(chain(3, seconds=0.002))
    return shared_site.client.start_many("chain", [0, 0])


def advance(site, *queues):
    executor = make_executor(load_tools(None), site.stores, site.stores.claims)
    slots.Slots("w", len(queues), site.stores.claims, executor, lambda _: None).advance(queues[0])
    return site.calls()


def test_a_slot_keeps_to_a_run_only_for_a_turn(site, runs, monkeypatch):
    monkeypatch.setattr(slots, "TURN", 0)
    assert advance(site, "default") == ["s1", "s1", "s2", "s2", "s3", "s3"]


def test_a_slot_leaves_after_its_slice_only_if_there_is_another_queue(site, runs, monkeypatch):
    monkeypatch.setattr(slots, "SLICE", 0)
    assert advance(site, "default", "other") == ["s1", "s2", "s3"]
    site.client.start("chain", 0)
    assert advance(site, "default") == ["s1", "s2", "s3"] * 3


def test_a_process_that_is_out_of_threads_fails_the_attempt_by_name(site, runs, monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(ToolThreads, "start", refuse)
    assert advance(site, "default") == []
    assert all("can't start new thread" in run.state().steps[0].error for run in runs)


def test_what_an_items_commit_releases_by_ending_its_list_is_queued(shared_site):
    shared_site.set(max_value_bytes=50)
    each = step("each", "echo", {"value": "{{ item }}"}, forEach="{{ input }}", onError="continue")
    run = shared_site.start(flow(each, step("after", "echo")), ["x" * 20] * 3)
    advance(shared_site, "default")
    assert statuses(run.state()) == {"each": "failed", "after": "done"}


@pytest.mark.slow
def test_the_very_next_step_is_given_a_secret_that_a_tool_has_replaced(shared_site):
    use = step("use", "use_secret", {"token": "{{ secrets.TOKEN }}"})
    shared_site.client.add(flow(step("rotate", "rotate_secret", {"token": "{{ input }}"}), use))
    tokens = ["t" * length for length in range(10, 20)]
    for token in tokens:
        shared_site.client.start("job", token)
        advance(shared_site, "default")
    assert [call["token"] for call in shared_site.ledger(step="use")] == tokens


def test_an_abandoned_thread_that_meets_an_error_leaves_the_slot_alone(shared_site, monkeypatch):
    def refuse(*_):
        raise OSError("no file is left")

    def note(made, batch):
        commits.extend(outcome.kind for _, outcome in batch)
        really_commit(made, batch)

    def run(made, held, work, is_stand_in=False):
        really_run(made, held, work, is_stand_in)
        if not is_stand_in:
            has_left.set()

    has_left, commits = threading.Event(), []
    really_run, really_commit = slots.Slots._run, slots.Slots._commit
    shared_site.start(flow(step("hang", "gate", {"name": "g"}, timeout="50ms", retry=0)))
    monkeypatch.setattr(slots.Slots, "_run", run)
    monkeypatch.setattr(slots.Slots, "_commit", note)
    monkeypatch.setattr(Permits, "use", lambda *_: refuse)
    advance(shared_site, "default")
    shared_site.open("g")
    until(has_left.is_set, "the thread to leave")
    assert commits == ["timed_out"]


def advance_with(site, count, *tools):
    claims = site.stores.claims
    executor = make_executor(ToolRegistry(tools), site.stores, claims)
    made = slots.Slots("w", 1, claims, executor, lambda _: None, count=count)
    made.advance("default")
    assert not made.working_on() and not made.tokens.issued().in_use


def test_async_steps_hold_their_slots_but_no_threads_while_they_wait(shared_site):
    async def echo(value: int) -> int:
        if await barrier.wait() == 0:
            threads.append(threading.active_count())
        return value

    barrier, threads = asyncio.Barrier(100), [threading.active_count()]
    shared_site.client.add(
        flow(step("meet", "echo", {"value": "{{ input }}"}, timeout=30, retry=0))
    )
    runs = shared_site.client.start_many("job", range(100))
    advance_with(shared_site, 100, echo)
    assert [run.state().output for run in runs] == [*range(100)]
    assert threads[1] < threads[0] + 50


@pytest.mark.parametrize("is_async", [False, True])
def test_no_more_steps_run_at_once_than_there_are_slots(shared_site, is_async):
    def enter():
        running.append(None)
        counts.append(len(running))

    def plain():
        enter(), barrier.wait(30), running.pop()

    async def awaited():
        enter(), await asyncio.to_thread(barrier.wait, 30), running.pop()

    running, counts, barrier = [], [], threading.Barrier(3)
    shared_site.client.add(flow(step("a", "echo", retry=0)))
    runs = shared_site.client.start_many("job", [None] * 12)
    advance_with(shared_site, 3, Tool.from_function(awaited if is_async else plain, name="echo"))
    assert {run.state().status for run in runs} == {"done"} and max(counts) == 3


def test_a_suspended_step_still_times_out_and_is_held_to_its_condition(shared_site):
    async def echo(value: float) -> float:
        try:
            return await asyncio.sleep(value, value)
        except asyncio.CancelledError:
            cancelled.append(value)
            raise

    cancelled = []
    options = {"timeout": "300ms", "retry": 0, "doneWhen": "{{ output > 0 }}"}
    shared_site.client.add(flow(step("a", "echo", {"value": "{{ input }}"}, **options)))
    hangs, unmet, good = shared_site.client.start_many("job", [600, 0, 0.01])
    advance_with(shared_site, 3, echo)
    assert "timed out after 0.3s" in hangs.state().error and good.state().output == 0.01
    assert "output > 0" in unmet.state().error
    until(lambda: cancelled == [600], "its task to be cancelled")
