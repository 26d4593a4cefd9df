"""The model loop and its planning tools, over stores that may be anywhere."""

from runner.agent_loop.agent_errors import AgentError, Interrupt, TodoError
from runner.agent_loop.agent_events import AgentEvent
from runner.agent_loop.hooks import Hooks
from runner.agent_loop.loop import DEFAULT_MAX_TURNS, AgentResult, run_agent
from runner.agent_loop.memory import SessionMemory, SessionMemoryStore
from runner.agent_loop.scratchpad import InMemoryScratchpad, Scratchpad, scratchpad_tools
from runner.agent_loop.todo_list import (
    MAX_RETRIES,
    InMemoryTodoStore,
    PlannedTodo,
    TodoItem,
    TodoList,
    TodoStatus,
)
from runner.agent_loop.todo_tools import format_todo_list, todo_list_tools, update_todos_tool
from runner.agent_loop.tool_groups import GroupedTool, in_group

__all__ = [
    "DEFAULT_MAX_TURNS",
    "MAX_RETRIES",
    "AgentError",
    "AgentEvent",
    "AgentResult",
    "GroupedTool",
    "Hooks",
    "InMemoryScratchpad",
    "InMemoryTodoStore",
    "Interrupt",
    "PlannedTodo",
    "Scratchpad",
    "SessionMemory",
    "SessionMemoryStore",
    "TodoError",
    "TodoItem",
    "TodoList",
    "TodoStatus",
    "format_todo_list",
    "in_group",
    "run_agent",
    "scratchpad_tools",
    "todo_list_tools",
    "update_todos_tool",
]
