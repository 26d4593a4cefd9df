"""Checking a result against its step's `doneWhen` and `judge`."""

from runner.common.errors import InputError
from runner.common.text import storable
from runner.execution.agent_step.agent_context import AgentContext, run_with_model
from runner.execution.agent_step.judge import unmet_condition, unmet_judgement
from runner.execution.agent_step.model_job import ModelJob
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.workflow import Step


def checked(attempt: Attempt[Step], result: Result | None) -> Result | None:
    """Returns the result unchanged, or a failure if it is done but does not pass the checks."""
    step, secrets = attempt.step, attempt.worker.secrets
    if result is None or result.kind != "done" or not (step.done_when or step.judge):
        return result

    output = secrets.unseal(attempt.worker.blobs.expand(result.output))
    try:
        if reason := unmet_condition(step, attempt.scope, output):
            return unmet(reason)
    except InputError as error:
        return Result("failed", error=storable(str(error)), permanent=True)

    def judge(context: AgentContext[Step], _: ModelJob) -> Result:
        objection = unmet_judgement(context, secrets.mask_value(output))
        return unmet(objection) if objection else result

    return run_with_model(attempt, judge) if step.judge else result


def unmet(reason: str) -> Result:
    return Result("failed", error=storable(reason), reason="unmet")
