"""Having a model work a step. `agent_step/` has the conversation itself."""

from dataclasses import replace
from functools import partial

from runner.common.errors import InputError
from runner.execution.agent_step.agent_context import AgentContext, run_with_model
from runner.execution.agent_step.judge import unmet_condition, unmet_judgement
from runner.execution.agent_step.model_job import ModelJob
from runner.execution.agent_step.step_agent import StepAgent
from runner.execution.agent_step.task_agent import TaskAgent
from runner.execution.attempt import Attempt
from runner.execution.calls import placement
from runner.execution.calls.call import Call, Result
from runner.execution.result_checks import unmet
from runner.workflow import encode_value
from runner.workflow.kinds.agent import AgentStep


def execute(attempt: Attempt[AgentStep]) -> Result | None:
    step, worker = attempt.step, attempt.worker
    tools = worker.tools.resolve(step.tools_in(attempt.workflow))

    def work(context: AgentContext[AgentStep], job: ModelJob) -> Result:
        agent = TaskAgent if step.planning else StepAgent
        output = agent(context, job, tools, partial(_call_tool, attempt), worker.settings).work()
        try:
            reason = unmet_condition(step, attempt.scope, output)
        except InputError as error:  # The answer may lack a key, which the next one may have.
            reason = f"doneWhen cannot be checked on that answer: {error}"
        if reason := reason or unmet_judgement(context, output):
            context.set_back(context.work, reason)
            return unmet(reason)
        return Result("done", encode_value(output, worker.settings, "the model's answer"))

    return run_with_model(attempt, work)


def _call_tool(attempt: Attempt[AgentStep], call: Call) -> Result | None:
    """Make a call within its tool's limits. The model sees the result masked."""
    worker, spec = attempt.worker, call.tool.spec
    if spec.concurrency or spec.rate:
        with worker.permits.waiting_for(spec.name, attempt.claim, call.ctx.stop) as has_permit:
            result = placement.make_call(attempt, call, call.run) if has_permit else None
    else:
        result = placement.make_call(attempt, call, call.run)
    return result and replace(
        worker.without_secrets(result), output=worker.secrets.mask_json(result.output)
    )
