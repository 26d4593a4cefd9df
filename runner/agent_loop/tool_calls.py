"""Making the tool calls of one turn, and recording each result as it comes."""

import asyncio
import contextvars
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from runner.agent_loop.agent_errors import Interrupt
from runner.agent_loop.agent_events import AgentEvent, OnEvent
from runner.agent_loop.hooks import Hooks, current_session
from runner.agent_loop.tool_groups import GroupedTool
from runner.agent_loop.tool_results import abridged, error_text, result_text
from runner.agent_loop.transcript import Turn
from runner.common.errors import InputError
from runner.common.wording import describe, shorten
from runner.llm import Message, StoppedError, ToolCall, parse_json
from runner.tools import ToolRegistry
from runner.tools.celery_app import with_celery_app

MOST_AT_ONCE = 8

CallSequence: TypeAlias = list[tuple[str, ToolCall]]
"""Calls, with their positions, that are made one after another."""


@dataclass(frozen=True)
class ToolCaller:
    """Makes the tool calls of one loop. It holds what all of the loop's turns share."""

    tools: ToolRegistry
    hooks: Hooks
    session_id: str
    record: Callable[[Message], None]
    emit: OnEvent
    stop: threading.Event
    max_result_chars: int

    def answer(self, turn: Turn) -> None:
        """Make the calls that have no result yet. When this returns, all have one."""
        _TurnCalls(self, turn).run()


class _TurnCalls:
    def __init__(self, caller: ToolCaller, turn: Turn) -> None:
        self._caller = caller
        self._reply = turn.reply
        self._sequences = deque(_sequences(turn, caller.tools))
        # The lock keeps `record` and `emit` to one thread at a time.
        self._lock = threading.Lock()
        self._interrupts: dict[int, Interrupt] = {}
        self._errors: list[BaseException] = []

    def run(self) -> None:
        work = with_celery_app(self._work)
        threads = [
            threading.Thread(
                target=contextvars.copy_context().run, args=[work], name="tool", daemon=True
            )
            for _ in range(min(len(self._sequences), MOST_AT_ONCE))
        ]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except BaseException as error:  # After Ctrl-C, no further call may begin.
            self._errors.append(error)
            raise
        if self._errors:
            raise self._errors[0]
        if self._interrupts:
            raise self._interrupts[min(self._interrupts)]

    def _work(self) -> None:
        current_session.set((self._caller.session_id, self._caller.stop))
        while sequence := self._next_sequence():
            try:
                for position, call in sequence:
                    if not self._errors:
                        self._answer(position, call)
            except Interrupt as interrupt:
                self._interrupts[self._reply.tool_calls.index(call)] = interrupt
            except BaseException as error:
                self._errors.append(error)

    def _next_sequence(self) -> CallSequence | None:
        with self._lock:
            return self._sequences.popleft() if self._sequences else None

    def _answer(self, position: str, call: ToolCall) -> None:
        caller = self._caller
        if caller.stop.is_set():
            raise StoppedError
        about = {"id": call.id, "tool": call.name, "position": position}
        shown: dict[str, Any] = {}
        with suppress(InputError):
            shown = _arguments(call)
        with self._lock:
            caller.emit(AgentEvent("tool_start", about | {"args": shown}))
        try:
            text, is_error = result_text(self._make(position, call)), False
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if caller.stop.is_set():
                raise StoppedError from None  # It was stopped, so it is made again on resuming.
            text, is_error = error_text(error), True
        text = abridged(text, caller.max_result_chars)
        result = Message(role="tool", content=text, tool_call_id=call.id, is_error=is_error)
        with self._lock:
            caller.record(result)
            caller.emit(AgentEvent("tool_end", about | {"result": text, "isError": is_error}))

    def _make(self, position: str, call: ToolCall) -> Any:
        if self._reply.truncated and call is self._reply.tool_calls[-1]:
            raise InputError("your reply was too long and was cut off, so this call was not made")
        tool = self._caller.tools.get(call.name)
        return self._caller.hooks.call(tool, _arguments(call), call, position)


def _sequences(turn: Turn, tools: ToolRegistry) -> list[CallSequence]:
    sequences: dict[int | str, CallSequence] = {}
    for position, call in turn.unanswered():
        tool = tools.get(call.name) if call.name in tools else None
        key = id(tool.group) if isinstance(tool, GroupedTool) else position
        sequences.setdefault(key, []).append((position, call))
    return list(sequences.values())


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        value = parse_json(call.arguments.strip() or "{}")
    except ValueError as error:
        written = shorten(call.arguments, 200)
        raise InputError(f"the arguments are not valid JSON ({error}): {written}") from None
    if isinstance(value, str):
        with suppress(ValueError):  # Some models encode the object twice.
            value = parse_json(value)
    if not isinstance(value, dict | None):
        raise InputError(f"the arguments must be a JSON object, not {describe(value)}")
    return value or {}
