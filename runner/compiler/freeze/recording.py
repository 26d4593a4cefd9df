"""What a run did, as far as freezing needs to know."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from runner.llm import Message, parse_json
from runner.workflow import ToolSpec, Workflow
from runner.workflow.value_types import ValueType


@dataclass(frozen=True)
class Call:
    tool: str
    args: dict[str, Any]
    result: Any


@dataclass(frozen=True)
class Recording:
    """One run of a version. `outputs` has the steps that are done."""

    run: str
    workflow: Workflow
    brief: str | None
    input: Any
    started_at: datetime
    outputs: Mapping[str, Any]
    transcripts: Mapping[str, Sequence[Message]] = field(default_factory=dict)
    todos: Sequence[Mapping[str, Any]] = ()
    """The list that the model kept, if the run is a task."""


def calls_in(messages: Sequence[Message], tools: Mapping[str, ToolSpec]) -> Iterator[Call]:
    """The calls that succeeded, in order, with their results parsed back from text."""
    results = {one.tool_call_id: one for one in messages if one.role == "tool"}
    for call in (call for message in messages for call in message.tool_calls):
        if (reply := results.get(call.id)) is None or reply.is_error:
            continue
        args, result = {}, "" if reply.content == '""' else reply.content
        with suppress(ValueError):
            args = parse_json(call.arguments)
        if call.name not in tools or ValueType.of_schema(tools[call.name].returns).main != "string":
            with suppress(ValueError):
                result = result if reply.content.startswith('"') else parse_json(reply.content)
        yield Call(call.name, args if isinstance(args, dict) else {}, result)
