"""An approval step's one attempt, and what its output means for the steps that need it."""

import json

from runner.engine.steps.calls import storable
from runner.masking import Secrets
from runner.state.claims import Claim, Outcome
from runner.workflow import Scope, Step, holds, render
from runner.workflow.templates.data import as_text


def ask(step: Step, scope: Scope, secrets: Secrets) -> Outcome:
    if step.unless and holds(step.unless, scope):
        consent = {"approved": True, "note": f"Nobody was asked, as {step.unless} held."}
        return Outcome("done", json.dumps(consent), harmless=True)
    question = storable(secrets.mask(as_text(render(step.approval, scope))))
    question = question if question.strip() else f'Approve step "{step.id}"?'
    return Outcome("waiting", reason="approval", question=question, expires_in=step.timeout)


def has_consent(claim: Claim) -> bool:
    """Whether every approval that a step needs was given. One that was skipped was not."""
    outputs = (json.loads(claim.outputs[gate]) for gate in claim.gates)
    return all(isinstance(one, dict) and one.get("approved") is True for one in outputs)
