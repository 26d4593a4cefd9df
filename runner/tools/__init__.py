"""Tools: the Python functions that steps call."""

from runner.tools.celery_tasks import celery_tool
from runner.tools.context import ToolContext
from runner.tools.definition import Tool, tool
from runner.tools.importing import load_registry, load_tools
from runner.tools.registry import ToolRegistry
from runner.tools.resources import resource

__all__ = [
    "Tool",
    "ToolContext",
    "ToolRegistry",
    "celery_tool",
    "load_registry",
    "load_tools",
    "resource",
    "tool",
]
