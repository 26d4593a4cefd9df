"""Working out a named value."""

from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.workflow import encode_value, render
from runner.workflow.for_each import map_items
from runner.workflow.kinds.value import ValueStep


def execute(attempt: Attempt[ValueStep]) -> Result:
    step, scope = attempt.step, attempt.scope
    value = map_items(step.value, step, scope) if step.for_each else render(step.value, scope)
    text = encode_value(value, attempt.worker.settings, "the value", "max_results_bytes")
    return Result("done", text, harmless=True)
