"""One suite for every form of the three stores."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.agent_loop import TodoError, TodoItem
from runner.llm import Message, ToolCall, Usage

ODD_TEXT = 'é\0😀\udc80 "{{ x }}"\n'


def summary(store):
    return [(item.id, item.content, item.status, item.retries) for item in store.items()]


def plan(**statuses):
    return [{"task": task, "status": status} for task, status in statuses.items()]


def test_memory_keeps_messages_exactly_and_in_order(memory):
    made = ToolCall(id="1", name="a", arguments=ODD_TEXT, echo={"x": [2**70]})
    messages = [
        Message(role="user", content=ODD_TEXT, kind="prompt"),
        Message(role="assistant", tool_calls=[made], usage=Usage(input_tokens=3)),
        Message(role="tool", tool_call_id="1", is_error=True),
    ]
    for message in messages:
        memory.append("s", message)
    memory.load("s").clear()
    assert memory.load("s") == messages


def test_clearing_a_session_leaves_the_others(memory):
    for session in ("a", "b"):
        memory.append(session, Message(role="user", content=session))
    memory.clear("a")
    memory.clear("never used")
    assert (memory.load("a"), memory.load("b")[0].content) == ([], "b")


def test_a_scratchpad_holds_exactly_what_was_written_last(scratchpad):
    assert scratchpad.read() == ""
    for text in ("first", ODD_TEXT, ""):
        scratchpad.write(text)
        assert scratchpad.read() == text


def test_an_update_changes_only_what_it_names(todo_store):
    todo_store.append("a", "Draft", done_when="it is saved")
    todo_store.append("b", "Send")
    updated = todo_store.update("a", status="done")
    assert updated == TodoItem(id="a", content="Draft", status="done", done_when="it is saved")
    todo_store.update("b", content="Post")
    assert summary(todo_store) == [("a", "Draft", "done", 0), ("b", "Post", "pending", 0)]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda s: s.append("draft", "Again"), 'a todo "draft" already'),
        (lambda s: s.append("b", "Send", "finished"), 'no status "finished"'),
        (lambda s: s.append("b", " "), "needs some text"),
        (lambda s: s.append("b", "x" * 2001), "2,000 characters"),
        (lambda s: s.append("draft.", "Part"), "is not an id"),
        (lambda s: s.append("other.a", "Part"), 'subtask of "other", which is not a todo'),
        (lambda s: s.update("drafts", status="done"), 'Did you mean "draft"'),
        (lambda s: s.update("draft", "New", "in-progress"), 'Did you mean "in_progress"'),
        (lambda s: s.replace(plan(a="in_progress", b="in_progress")), "only one"),
        (lambda s: s.replace(plan(a="pending", A="done")), "twice"),
        (lambda s: s.replace([{"status": "done"}]), "todo.task: Field required"),
    ],
)
def test_a_change_that_breaks_a_rule_is_refused_whole(todo_store, change, words):
    todo_store.append("draft", "Draft")
    with pytest.raises(TodoError, match=words):
        change(todo_store)
    assert summary(todo_store) == [("draft", "Draft", "pending", 0)]


def test_subtasks_stay_under_their_parent(todo_store):
    for id in ("a", "ab", "a.x", "a.y", "a.x.deep"):
        todo_store.append(id, "Work")
    assert [item.id for item in todo_store.items()] == ["a", "a.x", "a.x.deep", "a.y", "ab"]


@pytest.mark.parametrize("detour", [[], ["pending"], ["cancelled"]])
def test_a_todo_gets_three_retries_by_whatever_road(todo_store, detour):
    todo_store.append("a", "Try", "in_progress")

    def fail_and_retry():
        for status in ("failed", *detour, "in_progress", "in_progress"):
            item = todo_store.update("a", status=status)
        return item.retries

    assert [fail_and_retry() for _ in range(3)] == [1, 2, 3]
    with pytest.raises(TodoError, match="stop and escalate"):
        fail_and_retry()
    assert todo_store.update("a", status="cancelled").retries == 3


def test_a_whole_list_is_matched_by_text_and_keeps_ids_and_retries(todo_store):
    todo_store.replace(
        [*plan(Old="done"), {"task": "Fetch", "status": "failed", "doneWhen": "200"}]
    )
    items = todo_store.replace(plan(New="pending", fetch="in_progress"))
    assert items == todo_store.items()
    assert summary(todo_store) == [("3", "New", "pending", 0), ("2", "fetch", "in_progress", 1)]
    assert items[1].done_when == "200"


def test_a_todo_and_its_subtask_may_be_in_progress_together(todo_store):
    parts = plan(Title="done", Body="in_progress")
    todo_store.replace([{"task": "Write", "status": "in_progress", "subtasks": parts}])
    assert [item.id for item in todo_store.items()] == ["1", "1.1", "1.2"]


def test_a_list_stays_within_its_length_until_it_is_cleared(todo_store):
    todo_store.max_items = 1
    todo_store.append("a", "One")
    with pytest.raises(TodoError, match="may hold 1"):
        todo_store.append("b", "Two")
    with pytest.raises(TodoError, match="may hold 1"):
        todo_store.replace(plan(One="done", Two="pending"))
    todo_store.clear()
    todo_store.append("b", "Two")
    assert summary(todo_store) == [("b", "Two", "pending", 0)]


def test_changes_from_many_threads_are_all_kept(todo_store):
    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(lambda n: todo_store.append(str(n), "Work"), range(40)))
    assert set(todo_store.items()) == set(added)
