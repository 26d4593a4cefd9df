"""Executing an agent step. `agent_step/` has the conversation with the model."""

import threading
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
from runner.execution.calls.permits import limit_name
from runner.execution.result_checks import unmet
from runner.workflow.kinds.agent import AgentStep
from runner.workflow.values import encode_result


def execute(attempt: Attempt[AgentStep]) -> Result | None:
    step, worker = attempt.step, attempt.worker
    tools = worker.tools.resolve(step.tools_in(attempt.workflow))

    def work(context: AgentContext[AgentStep], job: ModelJob) -> Result:
        agent = TaskAgent if step.planning else StepAgent
        make_call = partial(_call_tool, attempt, job.ctx.stop)
        output = agent(context, job, tools, make_call, worker.settings).work()
        try:
            reason = unmet_condition(step, attempt.scope, output)
        except InputError as error:  # The answer may lack a key, which the next one may have.
            reason = f"doneWhen cannot be checked on that answer: {error}"
        if reason := reason or unmet_judgement(context, output):
            context.record_failure(context.work, reason)
            return unmet(reason)
        return Result("done", encode_result(output, worker.settings, "the model's answer"))

    return run_with_model(attempt, work)


def _call_tool(attempt: Attempt[AgentStep], stop: threading.Event, call: Call) -> Result | None:
    """Make a call within its tool's limits. Returns `None` if it was stopped."""

    def in_thread() -> Result | None:
        return call.run() if call.may_begin() else None

    spec = call.tool.spec
    if not (spec.concurrency or spec.rate):
        return placement.make_call(attempt, call, in_thread)
    try:
        limit = limit_name(spec, call.args)
    except InputError as error:
        return Result("failed", error=str(error), harmless=True)
    with attempt.worker.permits.waiting_for(limit, attempt.claim, stop) as has_permit:
        return placement.make_call(attempt, call, in_thread) if has_permit else None
