"""Putting tool calls together from pieces, which every server marks in its own way."""

import json
from dataclasses import dataclass, field
from typing import Any

from runner.llm.messages import ToolCall
from runner.llm.structured import is_json
from runner.llm.tool_names import ToolNames


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""
    echo: dict[str, Any] = field(default_factory=dict)

    def is_continued_by(self, piece: "_Call") -> bool:
        if piece.id and self.id and piece.id != self.id:
            return False
        if not (piece.name and self.name):
            return True
        # A name comes again either with every piece of one call, or with the next call.
        return piece.name == self.name and not (piece.arguments and is_json(self.arguments))


class CallCollector:
    def __init__(self) -> None:
        self._calls: list[_Call] = []

    def add(self, delta: dict[str, Any], *, whole: bool) -> None:
        piece = _read(delta)
        call = None if whole else self._latest_like(piece)
        if call is None or not call.is_continued_by(piece):
            self._calls.append(piece)
            return
        call.id, call.name = call.id or piece.id, call.name or piece.name
        call.arguments += piece.arguments
        call.echo |= piece.echo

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

    def _latest_like(self, piece: _Call) -> _Call | None:
        # A signature may come alone, under an index of its own.
        is_bare = not (piece.id or piece.name or piece.arguments)
        alike = [call for call in self._calls if piece.index in (None, call.index)]
        same_id = [call for call in alike if piece.id and call.id == piece.id]
        found = same_id or alike or (self._calls if is_bare and piece.echo else [])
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
