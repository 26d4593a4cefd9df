"""Running a sub-workflow. One attempt starts the child run, and a later one takes its result.

Between them the step waits and holds no slot.
"""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from runner.common.errors import ConflictError, InputError, NotFoundError
from runner.common.settings import ENV_PREFIX
from runner.common.text import storable
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result, timed_out
from runner.execution.consent import unanswered_approval
from runner.execution.lease import retry_until_reachable
from runner.execution.result_checks import checked
from runner.runs import version_pins
from runner.runs.control import RunControl, encode_input
from runner.runs.history import History
from runner.runs.last_success import last_success
from runner.runs.stores import Stores
from runner.state.plan import Plan
from runner.state.run_views import milliseconds, time_of
from runner.state.snapshot import ENDED, Snapshot, Todo, input_scope
from runner.workflow import Step, render
from runner.workflow.kinds.sub_workflow import SubWorkflowStep


def execute(attempt: Attempt[SubWorkflowStep]) -> Result | None:
    claim, ended = attempt.claim, _advance(attempt)
    result = checked(attempt, ended)
    if result is ended or not (result and result.reason == "unmet"):
        return result
    again = f"`briefrun retry {claim.run} --from {claim.step}` runs the workflow anew"
    return replace(result, error=f"{result.error}; {again}", permanent=True, reason="child")


def _advance(attempt: Attempt[SubWorkflowStep]) -> Result | None:
    """Start the child, or see how it stands. Either is safe to do again."""
    step, todo = attempt.step, attempt.claim.todo
    if (child := todo.child) is None:
        return retry_until_reachable(partial(_start, attempt))
    answer = attempt.storage.read(f"answer:{child}")[0]
    if answer and not (answer == "null" and retry_until_reachable(partial(_may_ask, attempt))):
        return Result("done", answer)
    if answer is None and todo.child_timed_out and _was_waiting(todo):
        late = timed_out(step.time_limit)
        return _final_unless_retried(replace(late, error=f"run {child} {late.error}"), step)
    return retry_until_reachable(partial(_follow, attempt, child, answer is not None))


def _start(attempt: Attempt[SubWorkflowStep]) -> Result | None:
    step, claim, worker = attempt.step, attempt.claim, attempt.worker
    stores, settings = worker.stores, worker.settings
    if (parent := stores.todos.header(claim.run)) is None:
        return None
    if parent.depth >= settings.max_depth:
        raise InputError(
            f"sub-workflows are nested deeper than the limit of {settings.max_depth} "
            f"({ENV_PREFIX}MAX_DEPTH)"
        )
    plan = _plan(stores, step.workflow, version := parent.pins[step.workflow])
    try:
        input = encode_input(plan.workflow, render(step.args, attempt.scope), settings)
    except InputError as error:
        raise InputError(f"{step.workflow}: {error}") from None
    input, time = worker.secrets.seal(input), time_of(claim.scheduled_for, claim.created_at)
    scope = input_scope(plan.workflow.name, input)
    last = last_success(stores, scope, milliseconds(time)) if plan.reads_last else None
    header: dict[str, object] = {"workflow": plan.workflow.name, "version": version}
    header |= {"scheduledFor": time.isoformat(), "time": milliseconds(time)}
    header |= {"inputScope": scope} if last else {}
    payloads = [input, *filter(None, [last])]
    started = stores.todos.start_child(claim, payloads, plan=plan, header=header)
    return _waiting(step) if started.child else None


def _may_ask(attempt: Attempt[SubWorkflowStep]) -> bool:
    """Whether the child has approvals. If not, there is no need to read how it went."""
    stores, reference = attempt.worker.stores, attempt.step.workflow
    parent = stores.todos.header(attempt.claim.run)
    return bool(parent and _plan(stores, reference, parent.pins[reference]).gates)


def _follow(attempt: Attempt[SubWorkflowStep], child: str, is_done: bool) -> Result:
    step, claim, stores = attempt.step, attempt.claim, attempt.worker.stores
    history = History(stores)
    try:
        run = history.summary(child)
    except NotFoundError:
        if is_done:
            return Result("done")
        again = f"`briefrun retry {claim.run} --from {claim.step}` starts a new one"
        raise InputError(f"its run {child} has been pruned; {again}") from None
    if run.status == "done":
        return _result_of(attempt, history.snapshot(child))
    if run.status not in ENDED:
        return _waiting(step)
    if not _was_waiting(claim.todo):
        with suppress(ConflictError):  # Someone else has just retried it.
            RunControl(stores, history).retry(child, None, None)
        return _waiting(step)
    ending = f"failed: {run.error}" if run.status == "failed" else "was cancelled"
    result = Result("failed", error=storable(f"{run.workflow}, run {child}, {ending}"))
    return _final_unless_retried(result, step, is_final=run.status == "cancelled")


def _result_of(attempt: Attempt[SubWorkflowStep], child: Snapshot) -> Result:
    """A child that gives nothing for lack of an answer must not pass for one that had consent."""
    header, claim = child.header, attempt.claim
    output = child.fields.get(f"output:{header.result}", "null")
    plan = _plan(attempt.worker.stores, header.workflow, header.version)
    if output == "null" and (approval := unanswered_approval(plan, child)):
        raise InputError(
            f'nobody answered the approval "{approval}" of its run {header.id}. '
            f"`briefrun retry {claim.run} --from {claim.step}` asks again, and "
            f"`briefrun skip {claim.run} {claim.step}` goes on without it"
        )
    return Result("done", output)


@lru_cache(maxsize=64)
def _plan(stores: Stores, reference: str, version: int) -> Plan:
    return Plan(version_pins.pinned_workflow(reference, version, stores))


def _waiting(step: Step) -> Result:
    return Result("waiting", reason="child", harmless=True, due_in=step.timeout)


def _was_waiting(todo: Todo) -> bool:
    """Whether this attempt follows a wait for the child, and not a retry of the step."""
    earlier = (one.outcome for one in reversed(todo.attempts[todo.attempts_forgiven : -1]))
    return next((one for one in earlier if one not in ("lost", "declined")), None) == "waiting"


def _final_unless_retried(
    result: Result, step: SubWorkflowStep, *, is_final: bool = False
) -> Result:
    return replace(result, permanent=is_final or not step.states_retry, reason="child")
