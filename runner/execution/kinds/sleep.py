"""Working out how long a sleep lasts. Redis then keeps it queued until it is due."""

from runner.common.errors import InputError
from runner.common.settings import parse_duration
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.workflow import render
from runner.workflow.kinds.sleep import SleepStep


def execute(attempt: Attempt[SleepStep]) -> Result:
    try:
        seconds = parse_duration(render(attempt.step.sleep, attempt.scope))
    except ValueError as error:
        raise InputError(f"sleep: {error}") from None
    return Result("waiting", reason="time", due_in=seconds)
