"""Choosing where a call is made: in a thread, or in a child process that can be killed."""

from collections.abc import Callable

from runner.execution import retry_policy
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Call, Result
from runner.tools import Tool
from runner.workflow import Step


def is_isolated(attempt: Attempt[Step], tool: Tool) -> bool:
    return tool.spec.isolated or retry_policy.is_suspect(attempt.claim)


def make_call(
    attempt: Attempt[Step], call: Call, in_thread: Callable[[], Result | None]
) -> Result | None:
    """Returns `None` if the attempt was stopped first."""
    worker, timeout = attempt.worker, attempt.step.time_limit
    if call.tool.spec.isolated:
        return worker.processes.run(call, timeout)
    if not retry_policy.is_suspect(attempt.claim):
        return in_thread()
    while not worker.suspects.acquire(timeout=0.2):
        if call.ctx.cancelled:
            return None
    try:
        return worker.processes.run(call, timeout)
    finally:
        worker.suspects.release()
