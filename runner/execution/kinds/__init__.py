"""The table of how each kind of step is executed. `workflow/kinds/` has the other half of each.

A function makes one attempt. It returns `None` if the attempt lost its lease, and may raise
`InputError` to fail the step for good. The executor sees to `when`, consent, `forEach`, `repeat`,
retries and secrets.
"""

from collections.abc import Callable
from typing import Any

from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.execution.kinds import (
    agent,
    approval,
    block,
    event_wait,
    sleep,
    sub_workflow,
    tool,
    value,
)

EXECUTE: dict[str, Callable[[Attempt[Any]], Result | None]] = {
    "agent": agent.execute,
    "approval": approval.execute,
    "sleep": sleep.execute,
    "steps": block.execute,
    "tool": tool.execute,
    "value": value.execute,
    "wait_for": event_wait.execute,
    "workflow": sub_workflow.execute,
}
