"""The events that the agent loop passes to `on_event`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias


@dataclass(frozen=True)
class AgentEvent:
    type: Literal["reasoning_delta", "text_delta", "tool_start", "tool_end"]
    data: dict[str, Any]
    """A delta has `text`. A tool's events have `id`, `tool` and `position`; its start also has
    `args`, and its end `result` and `isError`."""


OnEvent: TypeAlias = Callable[[AgentEvent], object]
