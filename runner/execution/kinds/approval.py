"""An approval step's one attempt, and what its output means for the steps that need it."""

import json

from runner.common.masking import Secrets
from runner.common.text import storable
from runner.state.claims import Claim, Outcome
from runner.workflow import Scope, Step, Workflow, holds, render
from runner.workflow.templates.data import as_text


def ask(step: Step, scope: Scope, secrets: Secrets) -> Outcome:
    if step.unless and holds(step.unless, scope):
        consent = {"approved": True, "note": f"Nobody was asked, as {step.unless} held."}
        return Outcome("done", json.dumps(consent), harmless=True)
    question = storable(secrets.mask(as_text(render(step.approval, scope))))
    question = question if question.strip() else f'Approve step "{step.id}"?'
    return Outcome("waiting", reason="approval", question=question, expires_in=step.timeout)


def has_consent(claim: Claim, workflow: Workflow, step: Step) -> bool:
    """Whether every approval that a step depends on was given. One that was skipped was not.

    A step with a `when` of its own may be the other branch of an approval that has a `when` too.
    """
    for gate in claim.gates:
        answer = json.loads(claim.outputs[gate])
        if isinstance(answer, dict) and answer.get("approved") is True:
            continue
        is_conditional = any(one.id == gate and one.when for one in workflow.steps)
        if not (answer is None and is_conditional and step.when):
            return False
    return True
