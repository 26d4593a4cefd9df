"""The two styles of tools with which a model keeps a to-do list.

Their schemas are written by hand, and tersely: a small model reads them on every turn.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable
from typing import Any

from runner.agent_loop.todo_list import (
    ESCALATE,
    MAX_RETRIES,
    STATUSES,
    PlannedTodo,
    TodoItem,
    TodoList,
)
from runner.agent_loop.tool_groups import in_group
from runner.common.errors import InputError
from runner.tools import Tool

_TEXT = {"type": "string"}
_STATUS = {"type": "string", "enum": list(STATUSES)}
_COMPLETED = ("done", "cancelled")


def format_todo_list(items: Iterable[TodoItem], include_completed: bool = True) -> str:
    """A count for each status, then a line for each todo."""
    items = list(items)
    if not items:
        return "The to-do list is empty."
    counts = Counter(item.status for item in items)
    heading = "Todos: " + ", ".join(f"{counts[status]} {status}" for status in STATUSES)
    shown = [item for item in items if include_completed or item.status not in _COMPLETED]
    return "\n".join([heading, *("  " * item.id.count(".") + _line(item) for item in shown)])


def todo_list_tools(store: TodoList) -> list[Tool]:
    """Make the tools `todo_append`, `todo_list`, `todo_update` and `todo_clear`."""

    def todo_append(id: str, content: str, status: str = "pending", doneWhen: str = "") -> str:
        """Add a todo. The id "a.b" makes a subtask of "a"."""
        return f"Added {_line(store.append(id, content, status, doneWhen or None))}"

    def todo_list(includeCompleted: bool = False) -> str:
        """Show the to-do list."""
        return format_todo_list(store.items(), includeCompleted)

    def todo_update(id: str, content: str = "", status: str = "", doneWhen: str = "") -> str:
        """Change a todo's status or text."""
        if not (content or status or doneWhen):
            raise InputError("give a status, a content or a doneWhen to change")
        item = store.update(id, content or None, status or None, doneWhen or None)
        return "\n".join([f"Updated {_line(item)}", *_warnings([item])])

    def todo_clear() -> str:
        """Delete every todo."""
        store.clear()
        return format_todo_list(store.items())

    fields = {"id": _TEXT, "content": _TEXT, "status": _STATUS, "doneWhen": _TEXT}
    return [
        _tool(todo_append, _object(fields, "id", "content"), store),
        _tool(todo_list, _object({"includeCompleted": {"type": "boolean"}}), store),
        _tool(todo_update, _object(fields, "id"), store),
        _tool(todo_clear, _object({}), store),
    ]


def update_todos_tool(store: TodoList) -> Tool:
    """Make the tool `update_todos`, with which a model rewrites its whole list in one call."""

    def update_todos(todos: list[dict[str, Any]]) -> str:
        """Set the whole to-do list, with at most one task in_progress. [] clears it."""
        if todos:
            store.replace([PlannedTodo.model_validate(todo) for todo in todos])
        else:
            store.clear()
        items = store.items()
        return "\n".join([format_todo_list(items), *_warnings(items)])

    fields = {"task": _TEXT, "status": _STATUS, "doneWhen": _TEXT}
    subtasks = {"type": "array", "items": _object(fields, "task", "status")}
    todos = {"type": "array", "items": _object(fields | {"subtasks": subtasks}, "task", "status")}
    return _tool(update_todos, _object({"todos": todos}, "todos"), store)


def check_one_style(names: Container[str]) -> None:
    if "update_todos" in names and ("todo_append" in names or "todo_update" in names):
        raise InputError(
            "a loop takes one style of to-do tools: todo_list_tools or update_todos_tool, not both"
        )


def _line(item: TodoItem) -> str:
    line = f"[{item.status}] {item.id}: {item.content}"
    if item.done_when:
        line += f" (done when: {item.done_when})"
    if item.retries:
        line += f" (retry {item.retries} of {MAX_RETRIES})"
    return " ".join(line.split())


def _warnings(items: Iterable[TodoItem]) -> Iterable[str]:
    for item in items:
        if item.retries >= MAX_RETRIES and item.status == "in_progress":
            yield f'This is the last retry of "{item.id}". If it fails, {ESCALATE}'
        elif item.retries >= MAX_RETRIES and item.status == "failed":
            yield f'"{item.id}" has no retries left, so {ESCALATE}'


def _object(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def _tool(function: Callable[..., str], parameters: dict[str, Any], store: TodoList) -> Tool:
    name, description = function.__name__, function.__doc__ or ""
    made = Tool.from_schema(
        name, parameters, function, description=description, category="planning"
    )
    return in_group(made, store)
