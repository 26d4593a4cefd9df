"""Undoing one step or item. `lua/shared/undos.lua` decides which, and when.

What there is to do depends on how far the step got:

| The step                                       | Its undo                                       |
|------------------------------------------------|------------------------------------------------|
| has a result                                   | calls the undo's tool                          |
| was cut short in a call, or that got no reply  | makes that call again, to learn its result     |
| has a child run with effects of its own        | has that run undone                            |
| raised another error, or never began its call  | does nothing                                   |
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from runner.common.errors import InputError, NotFoundError
from runner.execution import retry_policy, secret_data
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.execution.child_runs import was_waiting
from runner.execution.lease import retry_until_reachable
from runner.execution.once_only import save_before_call
from runner.runs.control import RunControl
from runner.runs.history import History
from runner.state.claimed import Outcome
from runner.state.run_views import describe_failure
from runner.state.sent_tasks import SentTasks
from runner.state.snapshot import Todo, work_of
from runner.tools.effects import acts_once
from runner.workflow import Retry, Step
from runner.workflow.arguments import render_arguments

_CUT_SHORT = ("lost", "timed_out", "crashed", "cancelled")
_NOT_NEEDED = Outcome("skipped", reason="skipped", harmless=True)

Execute = Callable[[Attempt[Step]], Outcome | None]


def undo(attempt: Attempt[Step], execute: Execute) -> Outcome | None:
    """`attempt` has the claim of the undo, and the step and the scope of what it reverses."""
    step, claim = attempt.step, attempt.claim
    todo = Todo.model_validate_json(attempt.storage.read(f"todo:{step.id}")[0] or "{}")
    call, output = step.undo_step, _result(attempt, todo)
    if call and not output and step.tool and (_is_in_doubt(todo) or _awaits_task(attempt)):
        if not (claim.todo.is_insisted_on and _acts_once(attempt)):
            return _learn_result(attempt, todo, execute)
        output = "null"
    if call and output:
        scope = {**attempt.scope, "output": secret_data.load(output, attempt.worker)}
        return execute(replace(attempt, step=call, scope=scope))
    if not todo.child:
        return _NOT_NEEDED
    result = save_before_call(attempt) or retry_until_reachable(
        partial(_undo_child, attempt, todo.child)
    )
    return retry_policy.decide(result, claim.todo, Retry(), []) if result else _NOT_NEEDED


def _result(attempt: Attempt[Step], todo: Todo) -> str | None:
    """What the step's call gave. A person who skipped the step may have said what that was."""
    id, claim = attempt.step.id, attempt.claim
    output, *others = attempt.storage.read(
        f"output:{id}", f"late:{work_of(id, todo)}", f"answer:{todo.child}", f"round:{claim.step}:1"
    )
    if todo.status == "done" and (todo.reason != "skipped" or output != "null"):
        return output
    late, answer, learnt = others
    return late or answer or (learnt if claim.todo.rounds else None)


def _is_in_doubt(todo: Todo) -> bool:
    return any(
        one.is_unanswered or (one.outcome in _CUT_SHORT and not (one.harmless or one.has_raised))
        for one in todo.attempts[todo.attempts_cleared :]
    )


def _awaits_task(attempt: Attempt[Step]) -> bool:
    return SentTasks(attempt.storage, attempt.step.id).exist()


def _acts_once(attempt: Attempt[Step]) -> bool:
    tools, step = attempt.worker.tools, attempt.step
    if _awaits_task(attempt):  # Its result can be learnt without sending it again.
        return False
    return str(step.tool) in tools and acts_once(
        tools.get(str(step.tool)).spec, render_arguments(step, attempt.scope)
    )


def _learn_result(attempt: Attempt[Step], todo: Todo, execute: Execute) -> Outcome | None:
    """Make the step's call again, under its own key. The result is kept as a round of the undo."""
    step, claim = attempt.step, attempt.claim
    if _acts_once(attempt):
        run, name = claim.shown_run, claim.shown_step
        raise InputError(
            f'nobody knows whether its call of "{step.tool}" took effect, and that runs at most '
            f"once. If it did, `briefrun retry {run} --from {name}` calls the undo with null as "
            f"`output`. If it did not, or you have reversed it, `briefrun skip {run} {name}`"
        )
    retry = step.undo.retry if step.undo else step.retry
    unchecked = step.model_copy(update={"done_when": None, "judge": None, "retry": retry})
    repeats = replace(claim, step=step.id, todo=todo)
    outcome = execute(replace(attempt, step=unchecked, repeats=repeats))
    if outcome and outcome.kind == "done":
        return replace(outcome, round="last", due_in=0)
    if outcome and outcome.reason == "permanent" and not outcome.harmless:
        return _NOT_NEEDED  # The tool has turned the call down.
    return outcome


def _undo_child(attempt: Attempt[Step], id: str) -> Result | None:
    """`None` if the child had nothing to undo."""
    stores = attempt.worker.stores
    history = History(stores)
    try:
        child = history.header(id)
    except NotFoundError:
        raise InputError(f"its run {id} has been pruned, and cannot be undone") from None
    if child.phase == "ended" and not child.effects:
        return Result("done", harmless=True) if child.has_undone else None
    if child.phase == "ended" and was_waiting(attempt.claim.todo):
        raise InputError(
            describe_failure(child.failed_step, child.error) or f"run {id} was retried"
        )
    parent = stores.todos.header(attempt.claim.run) if child.place else None
    RunControl(stores, history).give_up(
        id, parent.version if parent and child.finished_at else None
    )
    return Result("waiting", reason="child", harmless=True)
