"""Assembling tool calls from streamed fragments, which each server labels differently."""

import json
from dataclasses import dataclass, field
from typing import Any

from runner.llm.messages import ToolCall
from runner.llm.structured_output import is_json
from runner.llm.tool_names import ToolNames


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""
    echo: dict[str, Any] = field(default_factory=dict)

    def is_continued_by(self, fragment: "_Call") -> bool:
        if fragment.id and self.id and fragment.id != self.id:
            return False
        if not (fragment.name and self.name):
            return True
        # A repeated name means either another fragment of this call, or a second call of the tool.
        return fragment.name == self.name and not (fragment.arguments and is_json(self.arguments))


class CallCollector:
    def __init__(self) -> None:
        self._calls: list[_Call] = []

    def add(self, delta: dict[str, Any], *, whole: bool) -> None:
        fragment = _read(delta)
        call = None if whole else self._latest_like(fragment)
        if call is None or not call.is_continued_by(fragment):
            self._calls.append(fragment)
            return
        call.id, call.name = call.id or fragment.id, call.name or fragment.name
        call.arguments += fragment.arguments
        call.echo |= fragment.echo

    def finish(self, names: ToolNames) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(
                id=call.id,
                name=names.from_server(call.name),
                arguments=call.arguments.strip() or "{}",
                echo=call.echo,
            )
            for call in self._calls
            if call.name or call.arguments
        )

    def _latest_like(self, fragment: _Call) -> _Call | None:
        # A signature may come alone, under an index of its own.
        is_bare = not (fragment.id or fragment.name or fragment.arguments)
        alike = [call for call in self._calls if fragment.index in (None, call.index)]
        same_id = [call for call in alike if fragment.id and call.id == fragment.id]
        found = same_id or alike or (self._calls if is_bare and fragment.echo else [])
        return found[-1] if found else None


def _read(delta: dict[str, Any]) -> _Call:
    function = delta.get("function") or {}
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    return _Call(
        index=delta.get("index"),
        id=str(delta.get("id") or ""),
        name=str(function.get("name") or ""),
        arguments=arguments,
        echo={"extra_content": delta["extra_content"]} if delta.get("extra_content") else {},
    )
