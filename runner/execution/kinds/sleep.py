"""A sleep's one attempt, which only works out how long it is."""

from runner.common.errors import InputError
from runner.common.settings import parse_duration
from runner.state.claims import Outcome
from runner.workflow import Scope, Step, render


def fall_asleep(step: Step, scope: Scope) -> Outcome:
    try:
        seconds = parse_duration(render(step.sleep, scope))
    except ValueError as error:
        raise InputError(f"sleep: {error}") from None
    return Outcome("waiting", reason="timer", wake_in=seconds)
