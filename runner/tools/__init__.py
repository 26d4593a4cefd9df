"""Tools: the Python functions that steps call."""

from runner.tools.context import ToolContext
from runner.tools.definition import Tool, tool
from runner.tools.importing import load_registry, load_tools
from runner.tools.registry import ToolRegistry

__all__ = ["Tool", "ToolContext", "ToolRegistry", "load_registry", "load_tools", "tool"]
