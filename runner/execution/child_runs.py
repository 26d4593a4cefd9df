"""A step that is done by a child run. One attempt starts it, and a later one takes its result.

Between them the step waits and holds no slot.
"""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Generic, NamedTuple, TypeVar

from runner.common.errors import ConflictError, InputError, NotFoundError
from runner.common.settings import ENV_PREFIX
from runner.common.text import storable
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result, timed_out
from runner.execution.consent import unanswered_approval
from runner.execution.lease import retry_until_reachable
from runner.runs import version_pins
from runner.runs.control import RunControl
from runner.runs.history import History
from runner.runs.stores import Stores
from runner.state.plan import Plan
from runner.state.run_views import milliseconds, time_of
from runner.state.snapshot import Header, Snapshot, Todo
from runner.workflow import Step

S = TypeVar("S", bound=Step)


class NewChild(NamedTuple):
    header: dict[str, object]
    """What it does not share with its parent."""
    payloads: list[str]
    """Its input, and then its last success if it reads that."""


class ChildRun(ABC, Generic[S]):
    def __init__(self, attempt: Attempt[S]) -> None:
        self.attempt, self.step, self.claim = attempt, attempt.step, attempt.claim
        self.stores = attempt.worker.stores
        self.control = RunControl(self.stores, History(self.stores))
        self.time = time_of(self.claim.scheduled_for, self.claim.created_at)
        self.anew = f"`briefrun retry {self.claim.shown_run} --from {self.claim.shown_step}`"

    @abstractmethod
    def plan(self, parent: Header) -> Plan: ...

    @abstractmethod
    def new_child(self, parent: Header) -> NewChild: ...

    @abstractmethod
    def describe_ending(self, child: Snapshot) -> str:
        """The step's error, if its child has failed or was cancelled."""

    def reopen(self, child: Header, from_step: str | None) -> None:
        self.control.reopen(child.id, from_step)

    @property
    def is_retried(self) -> bool:
        """Whether the step has retries of its own, besides those of the child's steps."""
        return False

    def advance(self) -> Result | None:
        """Start the child, or see how it stands. Either is safe to do again."""
        todo = self.claim.todo
        if (child := todo.child) is None:
            return retry_until_reachable(self._start)
        answer = self.attempt.storage.read(f"answer:{child}")[0]
        if (
            answer
            and not todo.revisit
            and not (answer == "null" and retry_until_reachable(self._may_ask))
        ):
            return Result("done", answer)
        if answer is None and todo.child_timed_out and was_waiting(todo):
            late = timed_out(self.step.time_limit)
            return self._failure(replace(late, error=f"run {child} {late.error}"))
        return retry_until_reachable(partial(self._follow, child, answer is not None))

    def _start(self) -> Result | None:
        if (parent := self.stores.todos.header(self.claim.run)) is None:
            return None
        if parent.depth >= (most := self.stores.settings.max_depth):
            raise InputError(
                f"child runs are nested deeper than the limit of {most} ({ENV_PREFIX}MAX_DEPTH)"
            )
        plan, (header, payloads) = self.plan(parent), self.new_child(parent)
        header |= {"workflow": plan.workflow.name, "scheduledFor": self.time.isoformat()}
        header |= {"time": milliseconds(self.time)}
        below = parent.pins.items() if plan.has_children else ()
        has_undos = plan.has_undos or any(stored_plan(self.stores, *pin).has_undos for pin in below)
        started = self.stores.todos.start_child(
            self.claim, payloads, plan=plan, header=header, has_undos=has_undos
        )
        return self._waiting() if started.child else None

    def _may_ask(self) -> bool:
        """Whether the child has approvals. If not, there is no need to read how it went."""
        parent = self.stores.todos.header(self.claim.run)
        return bool(parent and self.plan(parent).gates)

    def _follow(self, id: str, is_done: bool) -> Result:
        todo, history = self.claim.todo, History(self.stores)
        try:
            child = history.header(id)
        except NotFoundError:
            if is_done:
                return Result("done")
            raise InputError(
                f"its run {id} has been pruned; {self.anew} starts a new one"
            ) from None
        if child.finished_at is None:
            return self._waiting()
        revisit = todo.revisit if todo.revisit and child.finished_at <= todo.revisit.since else None
        if revisit or not (child.status == "done" or was_waiting(todo)):
            with suppress(ConflictError):  # Someone has just retried it, or it needs no more work.
                self.reopen(child, revisit.from_step if revisit else None)
                return self._waiting()
        if (ended := history.snapshot(id)).header.finished_at is None:
            return self._waiting()
        if ended.header.status == "done":
            return self._result_of(ended)
        failed = Result("failed", error=storable(self.describe_ending(ended)))
        return self._failure(failed, is_final=ended.header.status == "cancelled")

    def _result_of(self, child: Snapshot) -> Result:
        """A child that gives nothing for lack of an answer must not pass for one with consent."""
        header, claim = child.header, self.claim
        output = child.fields.get(f"output:{header.result}", "null")
        plan = stored_plan(self.stores, header.workflow, header.version)
        if output == "null" and (approval := unanswered_approval(plan, child)):
            raise InputError(
                f'nobody answered the approval "{approval}" of its run {header.id}. '
                f"{self.anew} asks again, and "
                f"`briefrun skip {claim.shown_run} {claim.shown_step}` goes on without it"
            )
        return Result("done", output)

    def _waiting(self) -> Result:
        return Result("waiting", reason="child", harmless=True, due_in=self.step.timeout)

    def _failure(self, result: Result, *, is_final: bool = False) -> Result:
        return replace(result, permanent=is_final or not self.is_retried, reason="child")


@lru_cache(maxsize=64)
def stored_plan(stores: Stores, reference: str, version: int) -> Plan:
    return Plan(version_pins.pinned_workflow(reference, version, stores))


def was_waiting(todo: Todo) -> bool:
    """Whether this attempt follows a wait for the child, and not a retry of the step."""
    earlier = reversed(todo.attempts[todo.attempts_forgiven : -1])
    latest = next((one for one in earlier if one.outcome not in ("lost", "declined")), None)
    return bool(latest and (latest.outcome == "waiting" or latest.is_resumed))
