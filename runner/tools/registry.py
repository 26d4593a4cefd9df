"""The tools that a process knows, by name."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from runner.errors import ConflictError, NotFoundError
from runner.tools.definition import Tool, as_tool
from runner.workflow import ToolSpec
from runner.workflow.validation import no_such_tool


class ToolRegistry:
    """A set of tools. Iterating gives the tools; `in` takes a name."""

    def __init__(self, tools: Iterable[Tool | Callable[..., Any]] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        for one in tools:
            self.register(one)

    def register(self, tool: Tool | Callable[..., Any]) -> Tool:
        """Add a `Tool`, or a function with or without `@tool`."""
        if not isinstance(tool, Tool):
            tool = as_tool(tool) or Tool.from_function(tool)
        if tool.name in self._tools:
            raise ConflictError(
                f'two tools are named "{tool.name}". Rename one, or use @tool(name="…").'
            )
        self._tools[tool.name] = tool
        return tool

    def get(self, name: str) -> Tool:
        if name not in self._tools:
            raise NotFoundError(no_such_tool(name, self._tools))
        return self._tools[name]

    def resolve(self, names: Iterable[str]) -> list[Tool]:
        return [self.get(name) for name in names]

    def specs(self) -> dict[str, ToolSpec]:
        return {name: tool.spec for name, tool in self._tools.items()}

    def __len__(self) -> int:
        return len(self._tools)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __contains__(self, name: object) -> bool:
        return name in self._tools
