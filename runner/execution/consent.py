"""Whether the approvals that a step depends on have let it run."""

import json

from runner.state.claimed import Claim
from runner.state.hash_storage import Storage
from runner.state.plan import Plan
from runner.state.snapshot import Snapshot, Todo
from runner.workflow import Step


def has_consent(step: Step, plan: Plan, claim: Claim, storage: Storage) -> bool:
    """An approval that was skipped gives no consent.

    But if its own `when` was false, a step with a `when` is taken for the other branch.
    """
    for gate in plan.gates.get(step.id, ()):
        answer = json.loads(claim.outputs.get(gate) or storage.read(f"output:{gate}")[0] or "null")
        if isinstance(answer, dict) and answer.get("approved") is True:
            continue
        if not (step.when and plan.steps[gate].when):
            return False
        if not _was_not_needed(Todo.model_validate_json(storage.read(f"todo:{gate}")[0] or "{}")):
            return False
    return True


def unanswered_approval(plan: Plan, run: Snapshot) -> str | None:
    """An approval of a finished run that was needed, and that was skipped or failed instead."""
    approvals = (step.id for step in plan.steps.values() if step.waits_for == "approval")
    unanswered = (name for name in approvals if run.output(name) is None)
    return next((name for name in unanswered if not _was_not_needed(run.todo(name))), None)


def _was_not_needed(approval: Todo) -> bool:
    """A worker passed over it, as opposed to a person with `briefrun skip`."""
    return any(one.outcome == "skipped" for one in approval.attempts[approval.attempts_forgiven :])
