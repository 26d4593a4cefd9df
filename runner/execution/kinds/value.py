"""Working out a named value."""

from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.workflow import render
from runner.workflow.for_each import map_items
from runner.workflow.kinds.value import ValueStep


def execute(attempt: Attempt[ValueStep]) -> Result:
    step, scope = attempt.step, attempt.scope
    value = map_items(step.value, step, scope) if step.for_each else render(step.value, scope)
    text = attempt.worker.blobs_of(attempt.claim.run).encode(value, "the value")
    return Result("done", text, harmless=True)
