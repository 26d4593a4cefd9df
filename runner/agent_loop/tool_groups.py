"""Tools that share a store, whose calls must keep their order."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from runner.tools import Tool, ToolRegistry


@dataclass(frozen=True)
class GroupedTool(Tool):
    group: object = field(repr=False)
    """Tools whose group is the very same object are called one at a time, in order."""


def in_group(tool: Tool | Callable[..., Any], store: object) -> GroupedTool:
    """The same tool, but called in sequence with the other tools that use `store`."""
    made = ToolRegistry().register(tool)
    return GroupedTool(made.spec, made.function, made._parameters, store)
