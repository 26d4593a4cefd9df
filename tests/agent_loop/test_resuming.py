"""The loop keeps nothing outside its memory, so it can end anywhere and go on from there."""

import asyncio
import threading
from functools import partial

import pytest

from runner.agent_loop import AgentError, Hooks, Interrupt, SessionMemoryStore, in_group, run_agent
from runner.llm import ModelError, StoppedError
from runner.tools import ToolContext, tool
from tests.support import until
from tests.support.model_server import call, calls, cut


class Crash(Exception):
    pass


class FailingMemory(SessionMemoryStore):
    """Its process dies right after storing so many messages."""

    def __init__(self, lasts):
        super().__init__()
        self.lasts = lasts

    def append(self, session_id, message):
        super().append(session_id, message)
        if len(self.load(session_id)) == self.lasts:
            raise Crash


class Pausing(Hooks):
    def __init__(self, *at):
        self.at, self.positions, self.turns_ended = at, [], 0

    def call(self, tool, args, call, position):
        self.positions.append(position)
        if position in self.at:
            raise Interrupt(position)
        return super().call(tool, args, call, position)

    def after_tools(self):
        self.turns_ended += 1


def echo(text: str) -> str:
    return text


def stored_results(memory):
    return [one.content for one in memory.load("default") if one.role == "tool"]


@pytest.mark.parametrize("stored", range(1, 10))
def test_after_a_crash_at_any_point_nothing_recorded_is_done_again(server, model, stored):
    made, memory = [], FailingMemory(stored)

    def note(n: int) -> None:
        made.append(n)

    server.play([calls(call("note", n=1), call("note", n=2)), "", call("note", n=3), "Done"])
    run = partial(run_agent, model, [in_group(note, made)], memory=memory)
    with pytest.raises(Crash):
        run(prompt="Go")
    result = run()
    assert (result.text, result.turns, len(result.messages)) == ("Done", 4, 9)
    assert (made, len(server.requests)) == ([1, 2, 3], 4)


def test_results_are_stored_as_they_come_and_sent_in_the_order_of_the_calls(server, model, memory):
    def slow() -> str:
        until(lambda: stored_results(memory), timeout=10)
        return "slow"

    server.play([calls(call("slow"), call("echo", text="quick")), "Done"])
    run_agent(model, [slow, echo], prompt="Go", memory=memory)
    assert stored_results(memory) == ["quick", "slow"]
    assert [one["content"] for one in server.requests[1]["messages"][2:]] == ["slow", "quick"]


def test_an_interrupt_holds_back_only_its_own_group_and_positions_last(server, model, memory):
    def free() -> str:
        return "free"

    server.play([calls(call("echo", text="a"), call("echo", text="b"), call("free")), "Done"])
    run = partial(run_agent, model, [in_group(echo, memory), free], memory=memory)
    with pytest.raises(Interrupt, match=r"1\.1"):
        run(prompt="Go", hooks=(first := Pausing("1.1")))
    assert (stored_results(memory), first.turns_ended) == (["free"], 0)
    assert run(hooks=(second := Pausing())).text == "Done"
    assert (second.positions, second.turns_ended) == (["1.1", "1.2"], 1)


def test_a_pause_after_the_tools_is_met_again_on_every_resume(server, model, memory):
    class Waiting(Hooks):
        def after_tools(self):
            raise Crash

    server.play([call("echo", text="a")])
    for prompt in ("Go", None):
        with pytest.raises(Crash):
            run_agent(model, [echo], prompt=prompt, memory=memory, hooks=Waiting())
    assert (stored_results(memory), len(server.requests)) == (["a"], 1)


def test_a_new_prompt_closes_dangling_calls_without_making_them(server, model, memory):
    server.play([call("echo", text="old"), call("echo", text="new"), "Done"])
    with pytest.raises(Interrupt):
        run_agent(model, [echo], prompt="Go", memory=memory, hooks=Pausing("1.1"))
    result = run_agent(model, [echo], prompt="No, this", memory=memory, hooks=(hooks := Pausing()))
    assert "interrupted" in stored_results(memory)[0]
    assert (hooks.positions, result.turns) == (["2.1"], 2)


@pytest.mark.parametrize(
    ("reply", "limits"),
    [
        (call("echo", text="a"), {"max_turns": 2}),
        (call("echo", text="a"), {"max_tokens": 20}),
        (call("echo", text="a"), {}),
        ("", {}),
    ],
    ids=["max_turns", "max_tokens", "repeating", "bad_output"],
)
def test_a_limit_outlasts_a_resume_but_not_a_new_prompt(server, model, memory, reply, limits):
    server.play(lambda request: reply)
    requests = []
    for prompt in ("Go", None, "Again"):
        with pytest.raises(AgentError):
            run_agent(model, [echo], prompt=prompt, memory=memory, **limits)
        requests.append(len(server.requests))
    assert requests == [requests[0], requests[0], 2 * requests[0]]


def test_a_reply_that_was_cut_short_is_neither_stored_nor_acted_on(server, model, memory):
    server.play([cut(call("echo", text="a"), after=4), "Done"])
    with pytest.raises(ModelError):
        run_agent(model, [echo], prompt="Go", memory=memory)
    assert len(run_agent(model, [echo], memory=memory).messages) == 2


def test_stop_cancels_an_async_tool_and_leaves_its_call_to_be_made(server, model, memory):
    keys, stop = [], threading.Event()

    async def wait(ctx: ToolContext) -> None:
        keys.append(ctx.idempotency_key)
        stop.set()
        await asyncio.sleep(60 if ctx.cancelled else 0)

    server.play([call("wait"), "Done"])
    with pytest.raises(StoppedError):
        run_agent(model, [wait], prompt="Go", memory=memory, stop=stop)
    assert stored_results(memory) == []
    assert run_agent(model, [wait], memory=memory).text == "Done"
    assert keys == [keys[0]] * 2


def test_a_resumed_loop_does_not_repeat_an_at_most_once_call(server, model):
    made = []

    def look():
        made.append("look")

    @tool(at_most_once=True)
    def pay():
        made.append("pay")
        raise KeyboardInterrupt

    server.play([calls(call("pay"), call("look")), "I cannot tell."])
    run = partial(run_agent, model, [pay, look], memory=SessionMemoryStore())
    with pytest.raises(KeyboardInterrupt):
        run(prompt="Pay.")
    assert run().text == "I cannot tell."
    assert sorted(made) == ["look", "pay"]
    assert "may or may not have taken effect" in server.requests[1]["messages"][2]["content"]
