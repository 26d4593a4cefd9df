"""The tools that a process knows, by name."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

from runner.common.errors import ConflictError, NotFoundError
from runner.tools.definition import Tool, as_tool
from runner.workflow import Step, ToolSpec
from runner.workflow.validation import no_such_tool


class ToolRegistry:
    """A set of tools. Iterating gives the tools; `in` takes a name.

    A built-in tool is found by its name unless another tool has that name. It is never listed.
    """

    def __init__(
        self,
        tools: Iterable[Tool | Callable[..., Any]] = (),
        *,
        built_in: Mapping[str, Tool] | None = None,
    ) -> None:
        self.resources = ExitStack()
        """What its tools keep open, such as MCP servers."""
        self._built_in = built_in or {}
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
        """Return the tool of this name, or raise `NotFoundError`."""
        if name not in self:
            raise NotFoundError(no_such_tool(name, self.with_built_in(self.specs())))
        return self._tools.get(name) or self._built_in[name]

    def resolve(self, names: Iterable[str]) -> list[Tool]:
        """Return the tools of these names, in order."""
        return [self.get(name) for name in names]

    def specs(self) -> dict[str, ToolSpec]:
        """Return each tool's description, schemas and options, by name."""
        return {name: tool.spec for name, tool in self._tools.items()}

    def with_built_in(self, specs: Mapping[str, ToolSpec]) -> Mapping[str, ToolSpec]:
        """These specs, with the built-in tools as a fallback. Those are loaded only when read."""
        return _Specs(specs, self._built_in)

    def close(self) -> None:
        """Stop the MCP servers that were started for these tools."""
        self.resources.close()

    def __len__(self) -> int:
        return len(self._tools)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __contains__(self, name: object) -> bool:
        return name in self._tools or name in self._built_in


class _Specs(Mapping[str, ToolSpec]):
    def __init__(self, own: Mapping[str, ToolSpec], built_in: Mapping[str, Tool]) -> None:
        self._own, self._built_in = own, built_in
        self._names = dict.fromkeys([*own, *built_in])

    def __getitem__(self, name: str) -> ToolSpec:
        return self._own.get(name) or self._built_in[name].spec

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def step_needs_model(step: Step, load_tools: Callable[[], ToolRegistry]) -> bool:
    """Like `step.needs_model`, but a user's own tool named `ask_model` needs no model."""
    if step.needs_model and step.tool is not None and step.judge is None:
        return load_tools().get(step.tool).spec.is_built_in
    return step.needs_model
