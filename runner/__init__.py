"""Briefrun's public API. Whatever is not named here may change from one release to the next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner.client import Client
    from runner.engine.run import Run
    from runner.errors import (
        BriefrunError,
        ConflictError,
        InputError,
        InvalidWorkflowError,
        NotFoundError,
        PermanentError,
        RetryAfter,
        UnreachableError,
        WaitTimeoutError,
    )
    from runner.state.views import RunState
    from runner.tools import Tool, ToolContext, ToolRegistry, tool
    from runner.workflow import Workflow

__all__ = [
    "BriefrunError",
    "Client",
    "ConflictError",
    "InputError",
    "InvalidWorkflowError",
    "NotFoundError",
    "PermanentError",
    "RetryAfter",
    "Run",
    "RunState",
    "Tool",
    "ToolContext",
    "ToolRegistry",
    "UnreachableError",
    "WaitTimeoutError",
    "Workflow",
    "tool",
]

# Lightest first, so that a tools file, or `briefrun --help`, loads no store.
_HOMES = ("errors", "workflow", "tools", "state.views", "engine.run", "client")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"runner.{home}"), name, None):
                return found
    raise AttributeError(f"module 'runner' has no attribute {name!r}")
