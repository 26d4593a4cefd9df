"""The planning tools, as a model meets them."""

import pytest

from runner.agent_loop import run_agent, scratchpad_tools, todo_list_tools, update_todos_tool
from runner.common.errors import InputError
from tests.support.model_server import call, calls


@pytest.fixture
def replies(server, model):
    """What the model is told after making these calls in one turn."""

    def replies(tools, *each):
        server.play([calls(*each), "Done"])
        run_agent(model, tools, prompt="Go")
        return [one["content"] for one in server.requests[-1]["messages"] if one["role"] == "tool"]

    return replies


def test_the_list_counts_every_status_and_hides_what_is_completed(replies, todo_store):
    *_, short, full, cleared = replies(
        todo_list_tools(todo_store),
        call("todo_append", id="a", content="Draft", doneWhen="it is saved"),
        call("todo_append", id="b", content="Send", status="cancelled"),
        call("todo_append", id="a.title", content="Title"),
        call("todo_update", id="a.title", status="done"),
        call("todo_list"),
        call("todo_list", includeCompleted=True),
        call("todo_clear"),
    )
    assert full.splitlines() == [
        "Todos: 1 pending, 0 in_progress, 1 done, 0 failed, 1 cancelled",
        "[pending] a: Draft (done when: it is saved)",
        "  [done] a.title: Title",
        "[cancelled] b: Send",
    ]
    assert short.splitlines() == full.splitlines()[:2]
    assert cleared == "The to-do list is empty."


def test_mistakes_with_the_list_come_back_as_errors(replies, todo_store):
    todo_store.append("a", "Draft")
    told = replies(
        todo_list_tools(todo_store),
        call("todo_append", id="a", content="Again"),
        call("todo_update", id="b", status="done"),
        call("todo_update", id="a", status="finished"),
        call("todo_update", id="a"),
    )
    causes = ["already", 'no todo "b"', '"in_progress", "done"', "give a status"]
    for text, cause in zip(told, causes, strict=True):
        assert text.startswith("Error: ") and cause in text


@pytest.mark.parametrize("style", ["single", "whole"])
def test_the_third_retry_tells_the_model_to_escalate_and_a_fourth_is_refused(
    replies, todo_store, style
):
    todo_store.append("a", "Try")
    if style == "single":
        tools, move = todo_list_tools(todo_store), lambda s: call("todo_update", id="a", status=s)
    else:
        tools = [update_todos_tool(todo_store)]
        move = lambda s: call("update_todos", todos=[{"task": "Try", "status": s}])  # noqa: E731
    told = replies(tools, *map(move, ["failed", "in_progress"] * 4))
    assert ["stop and escalate" in text for text in told] == [False] * 5 + [True] * 3
    assert told[-1].startswith("Error: ")
    assert [(item.status, item.retries) for item in todo_store.items()] == [("failed", 3)]


def test_the_whole_list_is_set_in_one_call_and_cleared_by_an_empty_one(replies, todo_store):
    title = {"task": "Title", "status": "pending", "doneWhen": "short"}
    shown, cleared = replies(
        [update_todos_tool(todo_store)],
        call("update_todos", todos=[{"task": "Draft", "status": "pending", "subtasks": [title]}]),
        call("update_todos", todos=[]),
    )
    assert shown.endswith("[pending] 1: Draft\n  [pending] 1.1: Title (done when: short)")
    assert (cleared, todo_store.items()) == ("The to-do list is empty.", [])


def test_a_loop_is_offered_one_style_at_a_time(model, todo_store):
    with pytest.raises(InputError, match="one style"):
        run_agent(model, [*todo_list_tools(todo_store), update_todos_tool(todo_store)], prompt="Go")


def test_the_scratchpad_takes_only_what_can_be_read_back(replies, scratchpad):
    empty, _, refused, read = replies(
        scratchpad_tools(scratchpad),
        call("read_scratchpad"),
        call("write_scratchpad", content="x" * 16_000),
        call("write_scratchpad", content="y" * 16_001),
        call("read_scratchpad"),
    )
    assert (empty, read) == ("The scratchpad is empty.", "x" * 16_000)
    assert "holds 16,000 characters" in refused
