"""Putting an approval's question. `decide.lua` ends the step when a person answers."""

import json

from runner.common.text import storable
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.workflow import holds, render
from runner.workflow.kinds.approval import ApprovalStep
from runner.workflow.templates.data import as_text


def execute(attempt: Attempt[ApprovalStep]) -> Result:
    step, scope = attempt.step, attempt.scope
    if step.unless and holds(step.unless, scope):
        consent = {"approved": True, "note": f"Nobody was asked, as {step.unless} held."}
        return Result("done", json.dumps(consent), harmless=True)
    question = storable(attempt.worker.mask(as_text(render(step.approval, scope))))
    question = question if question.strip() else f'Approve step "{step.id}"?'
    return Result("waiting", reason="approval", question=question, due_in=step.timeout)
