"""The loop in which a model calls tools, and its planning tools. Its stores are pluggable."""

from runner.agent_loop.agent_errors import AgentError, Interrupt, TodoError
from runner.agent_loop.agent_events import AgentEvent
from runner.agent_loop.hooks import Hooks
from runner.agent_loop.loop import AgentResult, run_agent
from runner.agent_loop.memory import SessionMemoryStore
from runner.agent_loop.scratchpad import InMemoryScratchpad, scratchpad_tools
from runner.agent_loop.todo_list import (
    MAX_RETRIES,
    InMemoryTodoStore,
    TodoItem,
    TodoList,
)
from runner.agent_loop.todo_tools import format_todo_list, todo_list_tools, update_todos_tool
from runner.agent_loop.tool_groups import in_group

__all__ = [
    "MAX_RETRIES",
    "AgentError",
    "AgentEvent",
    "AgentResult",
    "Hooks",
    "InMemoryScratchpad",
    "InMemoryTodoStore",
    "Interrupt",
    "SessionMemoryStore",
    "TodoError",
    "TodoItem",
    "TodoList",
    "format_todo_list",
    "in_group",
    "run_agent",
    "scratchpad_tools",
    "todo_list_tools",
    "update_todos_tool",
]
