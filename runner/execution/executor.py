"""Executing one claimed step. This does what all kinds share, and `kinds/` does the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from runner.blobs.places import BlobsUnreachableError
from runner.common.errors import InputError, NotFoundError
from runner.common.masking import sealed_names
from runner.common.text import storable
from runner.execution import repeat_rounds, retry_policy, secret_data
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.execution.calls.suspension import Suspended, afterwards
from runner.execution.clean_up_claim import with_finished_calls
from runner.execution.consent import has_consent
from runner.execution.fan_out import fan_out
from runner.execution.kinds import EXECUTE
from runner.execution.large_results import with_stored_output
from runner.execution.lease import Lease, retry_until_reachable
from runner.execution.undo import undo
from runner.execution.worker_resources import WorkerResources
from runner.state.claimed import Claim, Outcome
from runner.state.hash_storage import RunStorage
from runner.state.items import split_item_id
from runner.state.plan import Plan
from runner.state.run_views import time_of
from runner.state.snapshot import Todo
from runner.tools.registry import step_needs_model
from runner.workflow import Retry, Scope, Step, Workflow, holds, make_scope, render
from runner.workflow.step import UNDO
from runner.workflow.templates.data import DATA_SIZE

_LAST = "$last"
"""Stands for the last success among the names of steps."""


class Executor:
    def __init__(
        self, worker: WorkerResources, remark: Callable[[], str | None] = lambda: None
    ) -> None:
        """`remark` may give something about this worker that belongs in the error of a failure."""
        self.worker, self._remark = worker, remark

    def execute(self, claim: Claim, plan: Plan, lease: Lease) -> Outcome | None:
        """Returns `None` if the lease was lost first."""
        work = partial(self._execute, claim, plan, lease)
        return self._guarded(claim, lease, self.worker.permits.use(claim), work)

    def _guarded(
        self,
        claim: Claim,
        lease: Lease,
        give_back: Callable[[], None] | None,
        work: Callable[[], Outcome | None],
    ) -> Outcome | None:
        try:
            return work()
        except Suspended as suspended:
            suspended.resume_within(self._guarded, claim, lease, give_back)
            give_back = None
            raise
        except InputError as error:
            return self._fail_for_good(error, claim, [], harmless=True)
        except BlobsUnreachableError as error:
            if lease.has_allowed_a_call:
                raise
            waiting = Result("declined", error=storable(str(error)), harmless=True)
            return retry_policy.decide(waiting, claim.todo, Retry(), [])
        finally:
            if give_back:
                give_back()

    def _with_outputs(self, claim: Claim) -> Claim:
        if not claim.unread:
            return claim
        storage = RunStorage(self.worker.stores.server, claim, retry_until_reachable)
        outputs = {step: storage.read(f"output:{step}")[0] or "null" for step in claim.unread}
        return replace(claim, outputs=outputs)

    def _execute(self, claim: Claim, plan: Plan, lease: Lease) -> Outcome | None:
        self.worker.secrets.refresh(unless_since=lease.received_at)
        claim = with_finished_calls(self._with_outputs(claim), plan, self.worker)
        if claim.step.endswith(UNDO):
            return self._undo(claim, plan, lease)
        worker, workflow, step = self.worker, plan.workflow, plan.steps.get(claim.workflow_step)
        storage = RunStorage(worker.stores.server, claim, retry_until_reachable)
        scope = self._scope(claim, workflow, step, storage)
        if step is None:  # The claim is for the run's `output`.
            blobs = worker.blobs_of(claim.run)
            text = worker.secrets.seal(
                blobs.encode(render(workflow.output, scope), "the run's output")
            )
            return Outcome("done", blobs.stored(text, worker.settings.max_payload_bytes))
        if step.on_failure:
            scope = {**scope, **_failure_seen_by(step, storage)}
        if claim.item:
            step = step.model_copy(update={"id": claim.step})
        elif (
            (step.on_failure and not claim.todo.failure)
            or not has_consent(step, plan, claim, storage)
            or (step.when and not holds(step.when, scope))
        ):
            return Outcome("skipped", reason="skipped", harmless=True)
        elif step.has_items:
            return fan_out(claim, step, scope, storage, worker.settings, worker.blobs_of(claim.run))
        if step.repeat:
            previous = repeat_rounds.previous_output(claim, storage)
            scope = {**scope, "previous": secret_data.load(previous, worker)}
        began = worker.threads.clock.now()
        return self._attempt(Attempt(step, scope, workflow, claim, lease, storage, worker, began))

    def _undo(self, claim: Claim, plan: Plan, lease: Lease) -> Outcome | None:
        worker, (name, index) = self.worker, split_item_id(id := claim.step.removesuffix(UNDO))
        step, storage = (
            plan.steps[name],
            RunStorage(worker.stores.server, claim, retry_until_reachable),
        )
        claim = self._with_outputs(replace(claim, unread=plan.nodes[name].reads))
        scope = dict(self._scope(claim, plan.workflow, step, storage))
        scope |= _failure_seen_by(step, storage) if step.on_failure else {}
        if index is not None:
            scope["item"] = secret_data.load(storage.read(f"item:{id}")[0] or "null", worker)
        step, began = step.model_copy(update={"id": id}), worker.threads.clock.now()
        return undo(
            Attempt(step, scope, plan.workflow, claim, lease, storage, worker, began), self._attempt
        )

    def perform(self, attempt: Attempt[Step]) -> Result | None:
        """Do the work of the step's kind. Tests and replays stand in for parts of that here."""
        return self._missing_requirement(attempt) or EXECUTE[attempt.step.kind](attempt)

    def _attempt(self, attempt: Attempt[Step]) -> Outcome | None:
        return afterwards(partial(self._outcome, attempt), partial(self.perform, attempt))

    def _outcome(self, attempt: Attempt[Step], result: Result | None) -> Outcome | None:
        claim, step = attempt.claim, attempt.step
        if result is None:
            return None
        if result.error and (remark := self._remark()):
            result = replace(result, error=f"{result.error}\nNote: {remark}.")
        result, log = self.worker.without_secrets(result), list(attempt.log)
        outcome = retry_policy.decide(result, claim.todo, step.retry, log, step.time_limit)
        if outcome.kind != "done":
            return outcome
        try:
            if step.repeat:
                outcome = repeat_rounds.after_round(outcome, step.repeat, attempt)
            return with_stored_output(outcome, attempt)
        # The tool has been called by now, so the attempt may have had an effect.
        except InputError as error:
            return self._fail_for_good(error, claim, log, harmless=False)

    def _missing_requirement(self, attempt: Attempt[Step]) -> Result | None:
        """A failure if this worker lacks a tool or a model that the step needs.

        It is retried, since in a rolling deployment the next worker may have what is missing. A
        temporary worker has only one command's tools, so it gives the step back instead.
        """
        worker, step = self.worker, attempt.step
        if step.tool in worker.tools and not step.needs_model:
            return None
        try:
            worker.tools.resolve(step.tools_in(attempt.workflow))
        except NotFoundError as error:
            missing = str(error)
        else:
            if worker.model or not step_needs_model(step, lambda: worker.tools):
                return None
            missing = f"no model: {worker.why_no_model}"
        error_text = f"this worker has {missing}"
        return Result(
            "declined" if worker.is_temporary else "failed", error=error_text, harmless=True
        )

    def _fail_for_good(
        self, error: InputError, claim: Claim, log: list[str], *, harmless: bool
    ) -> Outcome:
        result = Result("failed", error=storable(str(error)), permanent=True, harmless=harmless)
        return retry_policy.decide(self.worker.without_secrets(result), claim.todo, Retry(), log)

    def _scope(
        self, claim: Claim, workflow: Workflow, step: Step | None, storage: RunStorage
    ) -> Scope:
        """With no step, it is that of the workflow's `output`."""
        if item := claim.item:
            build = partial(self._shared_scope, claim, workflow, storage)
            shared, was_sealed = self.worker.item_cache.once(claim, "scope", build)
            value, size, is_sealed = self._load(item.value)
            scope = {**shared, "item": value, DATA_SIZE: shared[DATA_SIZE] + size}
            was_sealed |= is_sealed
        else:
            scope, was_sealed = self._shared_scope(claim, workflow, storage)
        if was_sealed:
            secret_data.check_unsealed(step.templates if step else workflow.output, scope)
        return scope

    def _shared_scope(
        self, claim: Claim, workflow: Workflow, storage: RunStorage
    ) -> tuple[Scope, bool]:
        """The scope without the `item`, and whether any of its data has a secret in it."""
        texts = {"input": claim.input, **claim.outputs}
        if claim.item and (names := claim.item.shares):
            found = storage.read(*(name if name == "input" else f"output:{name}" for name in names))
            texts |= {name: text or "null" for name, text in zip(names, found, strict=True)}
        if claim.reads_last:
            texts[_LAST] = storage.read("last")[0] or "null"
        values, total, was_sealed = {}, 0, False
        for name, text in texts.items():
            values[name], size, is_sealed = self._load(text)
            total, was_sealed = total + size, was_sealed or is_sealed
        scope = make_scope(
            workflow,
            input=values.pop("input"),
            last_success=values.pop(_LAST, None),
            outputs=values,
            run_id=claim.run,
            scheduled_for=time_of(claim.scheduled_for, claim.created_at),
            secret=self.worker.secrets.get,
        )
        scope[DATA_SIZE] = total
        return scope, was_sealed

    def _load(self, text: str) -> tuple[Any, int, bool]:
        """A stored value, its size, and whether it has a secret in it."""
        if text == "null":
            return None, 0, False
        text = self.worker.blobs.expand(text)
        return self.worker.secrets.unseal(text), len(text), bool(sealed_names(text))


def _failure_seen_by(step: Step, storage: RunStorage) -> dict[str, str]:
    todo = Todo.model_validate_json(storage.read(f"todo:{step.id}")[0] or "{}")
    return todo.failure.as_names() if todo.failure else {}
