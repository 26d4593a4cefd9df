"""Choosing where a call is made: in a thread, or in a child process that can be killed."""

from collections.abc import Callable
from typing import Any

from runner.execution import retry_policy
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Call, Result
from runner.execution.calls.task_call import TaskCall
from runner.tools import Tool
from runner.tools.effects import has_effect
from runner.workflow import Step


def is_isolated(attempt: Attempt[Step], tool: Tool) -> bool:
    return tool.spec.isolated or retry_policy.is_suspect(attempt.claim)


def must_finish(attempt: Attempt[Step], tool: Tool, args: dict[str, Any]) -> bool:
    """Whether a cancel must leave the call alone while a clean-up waits for it.

    An async or isolated call is stopped by force. It could then take effect with no record of that.
    """
    can_be_forced = tool.is_async or is_isolated(attempt, tool)
    return can_be_forced and has_effect(tool.spec, args)


def make_call(
    attempt: Attempt[Step], call: Call, in_thread: Callable[[], Result | None]
) -> Result | None:
    """Returns `None` if the attempt was stopped first."""
    worker, timeout = attempt.worker, attempt.step.time_limit
    call.blobs = worker.blobs_of(attempt.claim.run)
    if call.tool.spec.isolated:
        return worker.processes.run(call, timeout)
    if isinstance(call, TaskCall) or not retry_policy.is_suspect(attempt.claim):
        return in_thread()
    while not worker.suspects.acquire(timeout=0.2):
        if call.ctx.cancelled:
            return None
    try:
        return worker.processes.run(call, timeout)
    finally:
        worker.suspects.release()
