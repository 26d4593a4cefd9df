"""Running a sub-workflow, as a child run."""

from dataclasses import replace

from runner.common.errors import InputError
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.execution.child_runs import ChildRun, NewChild, stored_plan
from runner.execution.large_results import input_from_run
from runner.execution.once_only import save_before_call
from runner.execution.result_checks import checked
from runner.runs.last_success import last_success
from runner.state.plan import Plan
from runner.state.run_views import describe_failure, milliseconds
from runner.state.snapshot import Header, Snapshot, input_scope
from runner.state.turns import turn_of
from runner.workflow import render
from runner.workflow.kinds.sub_workflow import SubWorkflowStep


def execute(attempt: Attempt[SubWorkflowStep]) -> Result | None:
    if attempt.step.undo and (put_off := save_before_call(attempt)):
        return put_off
    child = _SubWorkflow(attempt)
    result = checked(attempt, ended := child.advance())
    if result is ended or not (result and result.reason == "unmet"):
        return result
    error = f"{result.error}; {child.anew} runs the workflow anew"
    return replace(result, error=error, permanent=True, reason="child")


class _SubWorkflow(ChildRun[SubWorkflowStep]):
    def plan(self, parent: Header) -> Plan:
        return stored_plan(self.stores, self.step.workflow, parent.pins[self.step.workflow])

    def new_child(self, parent: Header) -> NewChild:
        step, worker, plan = self.step, self.attempt.worker, self.plan(parent)
        blobs = worker.blobs_of(self.attempt.claim.run)
        try:
            given = render(step.args, self.attempt.scope)
            input, sealed = input_from_run(blobs, plan.workflow, given)
        except InputError as error:
            raise InputError(f"{step.workflow}: {error}") from None
        header: dict[str, object] = {"version": parent.pins[step.workflow]}
        if turn := turn_of(plan.workflow, sealed):
            header["turn"] = turn
        if not plan.reads_last:
            return NewChild(header, [input])
        scope = header["inputScope"] = input_scope(plan.workflow.name, input)
        return NewChild(header, [input, last_success(self.stores, scope, milliseconds(self.time))])

    def describe_ending(self, child: Snapshot) -> str:
        header = child.header
        cause = describe_failure(header.failed_step, header.error)
        ending = f"failed: {cause}" if cause else "was cancelled"
        return f"{header.workflow}, run {header.id}, {ending}"

    @property
    def is_retried(self) -> bool:
        return self.step.states_retry
