"""Briefrun's public API. Whatever is not named here may change from one release to the next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner.agent_loop import (
        AgentError,
        InMemoryScratchpad,
        InMemoryTodoStore,
        SessionMemoryStore,
        format_todo_list,
        run_agent,
        scratchpad_tools,
        todo_list_tools,
        update_todos_tool,
    )
    from runner.client.async_client import AsyncClient, AsyncRun
    from runner.client.client import Client
    from runner.common.actors import attributed
    from runner.common.errors import (
        BriefrunError,
        CompileError,
        ConflictError,
        ForbiddenError,
        InputError,
        InvalidWorkflowError,
        NotFoundError,
        OpenQuestionsError,
        PermanentError,
        RetryAfter,
        StaleError,
        UnconfirmedError,
        UnreachableError,
        WaitTimeoutError,
    )
    from runner.common.file_values import File
    from runner.common.guards import Guard
    from runner.llm import ModelError, OpenAICompatibleModel
    from runner.runs.handle import Run
    from runner.state.run_views import RunState
    from runner.tools import Tool, ToolContext, ToolRegistry, celery_tool, resource, tool
    from runner.workflow import Workflow

__all__ = [
    "AgentError",
    "AsyncClient",
    "AsyncRun",
    "BriefrunError",
    "Client",
    "CompileError",
    "ConflictError",
    "File",
    "ForbiddenError",
    "Guard",
    "InMemoryScratchpad",
    "InMemoryTodoStore",
    "InputError",
    "InvalidWorkflowError",
    "ModelError",
    "NotFoundError",
    "OpenAICompatibleModel",
    "OpenQuestionsError",
    "PermanentError",
    "RetryAfter",
    "Run",
    "RunState",
    "SessionMemoryStore",
    "StaleError",
    "Tool",
    "ToolContext",
    "ToolRegistry",
    "UnconfirmedError",
    "UnreachableError",
    "WaitTimeoutError",
    "Workflow",
    "attributed",
    "celery_tool",
    "format_todo_list",
    "resource",
    "run_agent",
    "scratchpad_tools",
    "todo_list_tools",
    "tool",
    "update_todos_tool",
]

# Lightest first, so that a tools file, or `briefrun --help`, loads no store.
_HOMES = (
    *("common.errors", "common.actors", "common.file_values"),
    *("workflow", "tools", "llm", "agent_loop", "common.guards"),
    *("state.run_views", "runs.handle", "client.client", "client.async_client"),
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"runner.{home}"), name, None):
                return found
    raise AttributeError(f"module 'runner' has no attribute {name!r}")
