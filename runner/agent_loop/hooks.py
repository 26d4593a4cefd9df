"""The hooks through which a caller, such as an agent step, takes part in the loop."""

import inspect
import threading
from contextvars import ContextVar
from typing import Any

from runner.llm import ToolCall
from runner.tools import Tool, ToolContext
from runner.tools.awaiting import Awaiting
from runner.tools.django_connections import call_with_fresh_connections
from runner.workflow.values import digest_of

current_session: ContextVar[tuple[str, threading.Event]] = ContextVar("current_session")
"""The session's id and `stop` event during a call. It is here because loops may share `Hooks`."""


class Hooks:
    """Override what you need. An exception ends the loop, except as `call` describes."""

    def reminder(self) -> str | None:
        """Text to show at the end of the next request. It is not stored."""
        return None

    def review(self, answer: str) -> str | None:
        """An objection to a final answer, or `None` to accept it.

        With an `output_schema`, the answer is bare JSON that matches it.
        """
        return None

    def call(self, tool: Tool, args: dict[str, Any], call: ToolCall, position: str) -> Any:
        """Make one tool call, perhaps in parallel with others. An `Exception` goes to the model.

        `position` names the call within its session: "7.1" is the first call of the seventh reply.
        """
        session_id, stop = current_session.get(("", threading.Event()))
        key = digest_of([session_id, position, call.id, call.name, call.arguments])[:32]
        ctx = ToolContext(
            run_id=session_id, step_id=position, attempt=1, idempotency_key=key, stop=stop
        )
        value = call_with_fresh_connections(lambda: tool.call(args, ctx))
        if not inspect.isawaitable(value):
            return value
        return Awaiting(f'tool "{tool.name}"', stop).on_shared_loop(value)

    def after_tools(self) -> None:
        """Called when all results of a turn are recorded, and again if the loop resumes there."""
