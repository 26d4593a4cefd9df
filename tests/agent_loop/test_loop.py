"""The loop with a model that behaves, and with one that wanders, loops or returns junk."""

import asyncio
import itertools
import re
import sys
import threading
from pathlib import Path

import pytest

import runner
from runner.agent_loop import AgentError, Hooks, in_group, run_agent
from runner.agent_loop.tool_calls import MOST_AT_ONCE
from runner.common.errors import InputError
from runner.llm import Usage
from runner.tools import Tool, ToolContext, ToolRegistry, tool
from tests.support.model_server import call, call_with, calls, say

COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def add(a: int, b: int = 0) -> int:
    return a + b


def told(server):
    """The last message of each request."""
    return [request["messages"][-1]["content"] for request in server.requests]


def results(server):
    return [one["content"] for one in server.requests[-1]["messages"] if one["role"] == "tool"]


def limit_reached(model, tools=(add,), **options):
    with pytest.raises(AgentError) as caught:
        run_agent(model, tools, prompt="Go", **options)
    return caught.value


def test_the_loop_calls_tools_until_the_model_answers_and_tells_its_listener(server, model):
    server.play([calls(call("add", a=1, b=2), reasoning="Hm."), "Three"])
    events = []
    result = run_agent(model, [add], "Be brief.", "1 + 2?", on_event=events.append)
    assert (result.text, result.output, result.turns) == ("Three", "Three", 2)
    assert result.usage == Usage(input_tokens=20, output_tokens=10)
    assert [one.role for one in result.messages] == ["user", "assistant", "tool", "assistant"]
    assert server.requests[1]["messages"][0] == {"role": "system", "content": "Be brief."}
    about = {"id": "call_1", "tool": "add", "position": "1.1"}
    assert [(event.type, event.data) for event in events] == [
        ("reasoning_delta", {"text": "Hm."}),
        ("tool_start", about | {"args": {"a": 1, "b": 2}}),
        ("tool_end", about | {"result": "3", "isError": False}),
        ("text_delta", {"text": "Three"}),
    ]


def test_every_kind_of_tool_can_be_given(server, model):
    @tool(name="text.upper")
    async def upper(text: str, ctx: ToolContext) -> dict:
        await asyncio.sleep(0)
        return {"text": text.upper(), "at": [ctx.run_id, ctx.step_id]}

    nothing = Tool.from_schema("nothing", {"type": "object"}, lambda: None)
    twice_encoded = call_with("add", '"{\\"a\\": 1}"')
    server.play([calls(call("text_upper", text="é"), call("nothing"), twice_encoded), "Done"])
    run_agent(model, ToolRegistry([upper, nothing, add]), prompt="Go", session_id="s")
    assert results(server) == ['{"text": "É", "at": ["s", "1.1"]}', "null", "1"]


def test_whatever_goes_wrong_with_a_call_goes_back_to_the_model(server, model):
    odd = {"boom": lambda: 1 / 0, "leave": lambda: sys.exit(3), "blob": lambda: b"x"}
    mistakes = {
        "ZeroDivisionError: division by zero": call("boom"),
        "SystemExit: 3": call("leave"),
        "the tool ran, but": call("blob"),
        'Did you mean "add"': call("ad"),
        'argument "a": is missing': call("add"),
        "not valid JSON": call_with("add", '{"a": '),
        "NaN is not a JSON number": call_with("add", '{"a": NaN}'),
        "must be a JSON object, not a list": call_with("add", "[1]"),
        "cut off": call("add", a=1),
    }
    server.play([calls(*mistakes.values(), finish="length"), "Sorry"])
    run_agent(model, [add, *(tool(f, name=name) for name, f in odd.items())], prompt="Go")
    for text, cause in zip(results(server), mistakes, strict=True):
        assert text.startswith("Error: ") and cause in text


def test_a_long_result_keeps_both_ends_and_says_what_is_gone(server, model):
    server.play([call("long"), "Done"])
    run_agent(model, [tool(lambda: "A" + "x" * 99_998 + "Z", name="long")], prompt="Go")
    pattern = r"Ax{11999}\n\[cut: 84,000 of 100,000 characters left out\]\nx{3999}Z"
    assert re.fullmatch(pattern, results(server)[0])


def test_independent_calls_run_side_by_side_on_a_bounded_number_of_threads(server, model):
    everyone, threads = threading.Barrier(MOST_AT_ONCE), set()

    def meet(n: int) -> int:
        threads.add(threading.current_thread())
        everyone.wait(10)
        return n

    numbers = range(MOST_AT_ONCE * 2)
    server.play([calls(*(call("meet", n=n) for n in numbers)), "Done"])
    run_agent(model, [meet], prompt="Go")
    assert results(server) == [str(n) for n in numbers]
    assert len(threads) == MOST_AT_ONCE


def test_calls_that_share_a_store_wait_for_each_other_but_not_for_the_rest(server, model):
    store, released = [], threading.Event()
    slow = tool(lambda: store.append(released.wait(10)), name="slow")
    quick = tool(lambda: store.append("quick"), name="quick")
    release = tool(lambda: released.set(), name="release")
    server.play([calls(call("slow"), call("quick"), call("release")), "Done"])
    run_agent(model, [in_group(slow, store), in_group(quick, store), release], prompt="Go")
    assert store == [True, "quick"]


@pytest.mark.parametrize(
    ("limit", "value", "turns"), [("max_turns", 5, 5), ("max_tokens", 40, 3)], ids=str
)
def test_a_model_that_wanders_is_stopped_at_its_limit(server, model, limit, value, turns):
    server.play(lambda request: call("add", a=len(request["messages"])))
    error = limit_reached(model, **{limit: value})
    assert (error.reason, len(server.requests)) == (limit, turns)
    assert f"limit of {value} " in str(error)


@pytest.mark.parametrize("cycle", [[1], [1, 2]])
def test_a_model_that_loops_is_warned_once_and_then_stopped(server, model, cycle):
    numbers = itertools.cycle(cycle)
    server.play(lambda request: call("add", a=next(numbers)))
    assert limit_reached(model).reason == "repeating"
    assert ["repeating" in text for text in told(server)] == [False] * (len(cycle) + 2) + [True]


def test_polling_is_not_repetition_while_the_result_changes(server, model):
    ticks = itertools.count()
    server.play([call("poll")] * 6 + ["Done"])
    assert run_agent(model, [tool(lambda: next(ticks), name="poll")], prompt="Go").turns == 7


def test_a_model_that_heeds_the_warning_goes_on(server, model):
    server.play([call("add", a=1)] * 3 + [call("add", a=2), call("add", a=1), "Done"])
    assert run_agent(model, [add], prompt="Go").text == "Done"


@pytest.mark.parametrize(
    ("junk", "reason"),
    [
        (say("<think>Hm.</think>"), "was empty"),
        (say("Seven, I think."), "was not valid JSON"),
        (say('{"list": [1], "n": '), "was not valid JSON"),
        (say({"n": "seven"}), "n must be an integer"),
        (say({"n": 7}, finish="length"), "cut off"),
    ],
)
def test_junk_is_sent_back_with_the_reason_twice_and_then_ends_the_loop(
    server, model, junk, reason
):
    server.play([junk, junk, 'Sure: {"n": 7}', junk, junk, junk])
    result = run_agent(model, prompt="Go", output_schema=COUNT)
    assert (result.output, result.text) == ({"n": 7}, '{"n": 7}')
    assert reason in told(server)[1]
    error = limit_reached(model, output_schema=COUNT)
    assert (error.reason, len(server.requests)) == ("bad_output", 6)
    assert reason in str(error)


def test_a_schema_is_enforced_by_the_server_only_if_there_are_no_tools(server, model):
    server.play(["Plain words", "Plain words"])
    for tools in ([], [add]):
        result = run_agent(model, tools, prompt="Go", output_schema={"type": "string"})
        assert result.output == "Plain words"
    assert ["response_format" in request for request in server.requests] == [True, False]
    assert '{"type":"string"}' in server.requests[1]["messages"][0]["content"]


class Supervisor(Hooks):
    def reminder(self):
        return "Mind the list."

    def review(self, answer):
        return None if answer == "Three" else "You have not added yet."


def test_an_early_claim_of_success_is_objected_to_and_reminders_are_not_stored(server, model):
    server.play(["Done!", call("add", a=3), "Three"])
    result = run_agent(model, [add], prompt="Go", hooks=Supervisor())
    assert told(server) == [f"{x}\n\nMind the list." for x in ("Go", "You have not added yet.", 3)]
    assert [one.kind for one in result.messages if one.role == "user"] == ["prompt", "objection"]
    assert not any("Mind" in one.content for one in result.messages)


def test_a_model_that_only_repeats_its_claim_is_stopped(server, model):
    server.play(lambda request: "Done!")
    error = limit_reached(model, hooks=Supervisor())
    assert (error.reason, len(server.requests)) == ("repeating", 4)
    assert "You have not added yet." in str(error)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tools": [add, add]}, 'two tools are named "add"'),
        ({"max_turns": 0}, "max_turns must be 1 or more"),
        ({"output_schema": {"type": "text"}}, "output_schema.type"),
        ({"prompt": " "}, "empty"),
        ({"prompt": None}, "nothing to resume"),
    ],
)
def test_bad_arguments_are_refused_before_anything_happens(model, local_memory, options, words):
    with pytest.raises(InputError, match=words):
        run_agent(model, memory=local_memory, session_id="s", **{"prompt": "Go"} | options)
    assert local_memory.load("s") == []


def test_the_example_in_the_manual_runs(server, monkeypatch, capsys):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    server.play([calls(call("word_count", text="a b"), call("todo_list")), "Two"])
    page = (Path(runner.__file__).parents[1] / "docs/topics/agent-loop.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert capsys.readouterr().out == "Two\nThe to-do list is empty.\n"
