"""A step that runs a workflow. One attempt sets the child going, and one takes its result.

Between them the step waits and holds no slot.
"""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from runner.common.errors import ConflictError, InputError, NotFoundError
from runner.common.masking import Secrets
from runner.common.settings import ENV_PREFIX
from runner.common.text import storable
from runner.execution.calls.call import Result, timed_out
from runner.execution.lease import retry_until_reachable
from runner.runs import version_pins
from runner.runs.control import RunControl, encode_input
from runner.runs.history import History
from runner.runs.last_success import last_success
from runner.runs.stores import Stores
from runner.state.claims import Claim
from runner.state.hash_storage import Storage
from runner.state.plan import Plan
from runner.state.run_views import milliseconds, time_of
from runner.state.snapshot import ENDED, Todo, input_scope
from runner.workflow import Scope, Step, render

_WAITING = Result("waiting", reason="child", harmless=True)


class Children:
    def __init__(self, stores: Stores, secrets: Secrets) -> None:
        self._stores, self._history, self._secrets = stores, History(stores), secrets
        self._control = RunControl(stores, self._history)
        self._plan = lru_cache(maxsize=64)(
            lambda name, number: Plan(version_pins.pinned_workflow(name, number, stores))
        )

    def work(self, claim: Claim, step: Step, scope: Scope, storage: Storage) -> Result | None:
        """Returns `None` if the attempt has lost its step. It is safe to do again."""
        if (child := claim.todo.child) is None:
            return retry_until_reachable(partial(self._start, claim, step, scope))
        if (answer := storage.read(f"answer:{child}")[0]) is not None:
            return Result("done", answer)
        if claim.todo.child_timed_out and _was_waiting(claim.todo):
            late = timed_out(step.time_limit)
            return _final_unless_retried(replace(late, error=f"run {child} {late.error}"), step)
        return retry_until_reachable(partial(self._go_on, claim, step, child))

    def _start(self, claim: Claim, step: Step, scope: Scope) -> Result | None:
        if (parent := self._stores.todos.header(claim.run)) is None:
            return None
        settings, reference = self._stores.settings, str(step.workflow)
        if parent.depth >= settings.max_depth:
            raise InputError(
                f"sub-workflows are nested deeper than the limit of {settings.max_depth} "
                f"({ENV_PREFIX}MAX_DEPTH)"
            )
        plan = self._plan(reference, version := parent.pins[reference])
        try:
            input = encode_input(plan.workflow, render(step.args, scope), settings)
        except InputError as error:
            raise InputError(f"{reference}: {error}") from None
        input, time = self._secrets.seal(input), time_of(claim.scheduled_for, claim.created_at)
        scope_name = input_scope(plan.workflow.name, input)
        last = (
            last_success(self._stores, scope_name, milliseconds(time)) if plan.reads_last else None
        )
        is_heard = self._stores.todos.start_child(claim.fence, plan, version, input, last, time)
        return _WAITING if is_heard else None

    def _go_on(self, claim: Claim, step: Step, child: str) -> Result:
        try:
            run = self._history.summary(child)
        except NotFoundError:
            again = f"`briefrun retry {claim.run} --from {claim.step}` starts a new one"
            raise InputError(f"its run {child} has been pruned; {again}") from None
        if run.status == "done":
            fields = self._history.snapshot(child).fields
            return Result(
                "done", fields.get(f"output:{self._history.header(child).result}", "null")
            )
        if run.status not in ENDED:
            return _WAITING
        if not _was_waiting(claim.todo):
            with suppress(ConflictError):  # Someone else has just retried it.
                self._control.retry(child, None, None)
            return _WAITING
        ending = f"failed: {run.error}" if run.status == "failed" else "was cancelled"
        result = Result("failed", error=storable(f"{run.workflow}, run {child}, {ending}"))
        return _final_unless_retried(result, step, is_final=run.status == "cancelled")


def _was_waiting(todo: Todo) -> bool:
    """Whether this attempt follows a wait for the child, and not a retry of the step."""
    earlier = (one.outcome for one in reversed(todo.attempts[todo.attempts_forgiven : -1]))
    return next((one for one in earlier if one not in ("lost", "declined")), None) == "waiting"


def _final_unless_retried(result: Result, step: Step, *, is_final: bool = False) -> Result:
    """The child's steps have had their own retries, so this one has none unless it asks."""
    return replace(result, permanent=is_final or not step.states_retry, reason="child")
