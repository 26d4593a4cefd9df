"""The real executor, with recorded results in place of tools, models, people and events.

A call that has no recorded result gives null, and its step is then *in doubt*. So is each step that
reads it. Those make no call, but the steps that merely come after them go on.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from runner.common.references import decode
from runner.common.wording import counted, quoted
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.execution.executor import Executor
from runner.execution.lease import Lease
from runner.execution.result_checks import checked
from runner.replay.call_matching import Gaps, ReplayedCall
from runner.replay.past_run import PastRun, Recorded
from runner.runs.inbox import Inbox
from runner.sandbox.private_stores import PrivateStores
from runner.sandbox.simulated_worker import Lineage, SimulatedWorker, simulated_resources
from runner.sandbox.stand_in_secrets import StandInSecrets
from runner.state.claimed import Claim, Outcome
from runner.state.hash_storage import RunStorage
from runner.state.plan import OUTPUT, Plan
from runner.state.snapshot import Report, Snapshot
from runner.tools import ToolRegistry
from runner.workflow import Scope, Step, Workflow
from runner.workflow.arguments import render_arguments
from runner.workflow.graph import references_in
from runner.workflow.step import UNDO
from runner.workflow.values import digest_of

_NULL = Result("done", harmless=True)


class ReplayingExecutor(Executor):
    def __init__(
        self,
        stores: PrivateStores,
        past: PastRun,
        find: Callable[[ReplayedCall], Recorded | None] | None,
    ) -> None:
        """Without `find`, the version is the past run's, and each step gets its own result."""
        super().__init__(simulated_resources(stores, ToolRegistry(), StandInSecrets()))
        self.simulation = SimulatedWorker(stores, self)
        self.calls: list[ReplayedCall] = []
        self.gaps = Gaps()
        self._stores, self._past, self._find, self._lineage = stores, past, find, Lineage(stores)
        self._made: dict[tuple[str, str], Recorded | None] = {}
        self._in_doubt = defaultdict[str, set[str]](set)
        """By run, the ids of steps and of items."""
        self._has_item_in_doubt = defaultdict[str, set[str]](set)

    def knows_output_of(self, run: str) -> bool:
        return not self._doubtful(run, [self._lineage.header(run).result])

    def execute(self, claim: Claim, plan: Plan, lease: Lease) -> Outcome | None:
        """See first whether it is known that the step runs at all, and for which items."""
        step = plan.steps.get(claim.step)
        if claim.step == OUTPUT and self._doubtful(claim.run, plan.nodes[OUTPUT].reads):
            self._doubt(claim.run, OUTPUT)
            return Outcome("done")
        if step and not (step.on_failure and not claim.todo.failure):
            read = _steps_read([step.when, step.for_each, step.where], plan.nodes[step.id].reads)
            cause = self._doubtful(claim.run, [*read, *plan.gates.get(step.id, ())])
            if cause or "secrets" in read:
                why = _depends_on(cause) if cause else "whether it runs depends on a secret"
                self._leave_unknown(claim, step, self._item_around(claim), why)
                return Outcome("done")
        if step and step.has_items and (skipped := self._skipped_by_a_person(claim, step)):
            return skipped
        outcome = super().execute(claim, plan, lease)
        if step and outcome and outcome.kind == "failed":
            return self._skipped_by_a_person(claim, step) or outcome
        return outcome

    def perform(self, attempt: Attempt[Step]) -> Result | None:
        step, claim = attempt.step, attempt.claim
        if cause := self._reads_in_doubt(attempt):
            return self._leave_unknown(claim, step, _item_of(attempt.scope), _depends_on(cause))
        if step.tool or step.worked_by_model or step.repeat:
            return self._give(attempt, self._recorded(attempt))
        if step.waits_for in ("approval", "event"):
            return self._wait(attempt)
        answer = claim.todo.child and attempt.storage.read(f"answer:{claim.todo.child}")[0]
        if answer and claim.step in self._in_doubt[claim.run]:
            return _NULL
        return super().perform(replace(attempt, step=step.model_copy(update={"judge": None})))

    def _attempt(self, attempt: Attempt[Step]) -> Outcome | None:
        """A run keeps the result of a `repeat`, and not of each round. So it counts as one call."""
        if not attempt.step.repeat:
            return super()._attempt(attempt)
        result = self.perform(attempt) or _NULL
        if result.kind == "done":
            return Outcome("done", result.output)
        report = Report(error=result.error)
        return Outcome("failed", report=report, reason="permanent")

    def _scope(
        self, claim: Claim, workflow: Workflow, step: Step | None, storage: RunStorage
    ) -> Scope:
        scope = super()._scope(claim, workflow, step, storage)
        if claim.place:  # The item of a block has them from its parent.
            return scope
        past = self._past_run(claim.run)
        known = {"id": past.header.id} if past else {}
        if claim.reads_last:
            input = storage.read("input")[0] or "null"
            known["lastSuccess"] = self._past.last_success(past, workflow.name, input)
        return {**scope, "run": scope["run"] | known}

    def _recorded(self, attempt: Attempt[Step]) -> Recorded | None:
        """Note the call, and find its result. If there is none, the step is then in doubt."""
        claim, step = attempt.claim, attempt.step
        if (claim.run, claim.step) in self._made:
            return self._made[claim.run, claim.step]
        path = self._lineage.path(claim.run, claim.step)
        call = ReplayedCall(path, _item_of(attempt.scope), step.title, _arguments(attempt))
        self.calls.append(call)
        if self._find:
            call.recorded = self._find(call)
        elif past := self._past_run(claim.run):
            call.recorded = self._past.recorded(past, claim.step, step)
        why = call.recorded and _why_it_may_differ(call.recorded, step)
        if why or (call.counterpart and not call.recorded):
            why = why or "the past run has no result of this call"
            self.gaps.reasons.setdefault(call.name, why)
        found = self._made[claim.run, claim.step] = None if why else call.recorded
        if not found:
            self._doubt(claim.run, claim.step)
        return found

    def _give(self, attempt: Attempt[Step], recorded: Recorded | None) -> Result | None:
        step = attempt.step
        if recorded is None or recorded.ending == "skipped":
            return Result("done", recorded.output) if recorded else _NULL
        error = recorded.error if recorded.ending != "done" else _beyond_limits(recorded, step)
        if error:
            return Result("failed", error=error, permanent=True)
        result: Result | None = Result("done", recorded.output)
        if not step.repeat:
            result = checked(replace(attempt, step=step.model_copy(update={"judge": None})), result)
        return result and replace(result, permanent=True)

    def _wait(self, attempt: Attempt[Step]) -> Result | None:
        """The real step waits, and gets the past answer after as long as that took."""
        claim, is_question = attempt.claim, attempt.step.waits_for == "approval"
        result = super().perform(attempt)
        if (claim.run, claim.step) in self._made or (
            is_question and result and not result.question
        ):
            return result
        recorded = self._recorded(attempt)
        if recorded is None or recorded.ending in ("skipped", "failed"):
            return self._give(attempt, recorded)
        if recorded.ending != "expired":
            value, args = decode(recorded.output), self.calls[-1].args
            if is_question:
                answer = recorded.ending == "done", (value or {}).get("note")
                arrive: Any = partial(self._stores.todos.decide, claim.run, claim.step, *answer)
            else:
                arrive = partial(Inbox(self._stores).send, args["event"], args["key"], value, None)
            self.simulation.after(recorded.waited, arrive)
        return result

    def _skipped_by_a_person(self, claim: Claim, step: Step) -> Outcome | None:
        past = self._past_run(claim.run)
        if not (output := past and self._past.given_by_a_person(past, claim.step)):
            return None
        path, why = self._lineage.path(claim.run, claim.step), "someone skipped it in the past run"
        self.gaps.add(path, self._item_around(claim), [step.title], why)
        return Outcome("done", output)

    def _past_run(self, run: str) -> Snapshot | None:
        """The run that stood in the same place."""
        header = self._lineage.header(run)
        if not (header.parent and header.parent_step):
            return self._past.snapshot
        parent = self._past_run(header.parent)
        return parent and self._past.child(parent.header.id, header.parent_step)

    def _reads_in_doubt(self, attempt: Attempt[Step]) -> str | None:
        step, claim, seen = attempt.step, attempt.claim, attempt.scope["steps"]
        if claim.step.endswith(UNDO) and claim.step[: -len(UNDO)] in self._in_doubt[claim.run]:
            return claim.step.partition(".")[0]
        if step.inner_steps:  # Each of them is looked at by itself.
            return None
        read = seen if step.worked_by_model else _steps_read(step.call_templates, seen)
        return self._doubtful(claim.run, read)

    def _doubtful(self, run: str, steps: Iterable[str]) -> str | None:
        """The first of these that is in doubt. A block's steps also see the run around them."""
        header, steps = self._lineage.header(run), [*steps]
        own = self._in_doubt[run], self._has_item_in_doubt[run]
        found = next((step for step in steps if any(step in ids for ids in own)), None)
        if found or not (header.place and header.parent):
            return found
        return self._doubtful(header.parent, steps)

    def _doubt(self, run: str, id: str) -> None:
        if id.endswith(UNDO):
            return
        header, step = self._lineage.header(run), id.partition(".")[0]
        self._in_doubt[run].add(id)
        self._has_item_in_doubt[run].add(step)
        if step == header.result and header.parent and header.parent_step:
            self._doubt(header.parent, header.parent_step)

    def _leave_unknown(self, claim: Claim, step: Step, item: str, why: str) -> Result:
        self._doubt(claim.run, claim.step)
        if step.result_template is None and step.waits_for != "time":
            tools = (one.title for one in step.with_inner_steps())
            self.gaps.add(self._lineage.path(claim.run, claim.step), item, tools, why)
        return _NULL

    def _item_around(self, claim: Claim) -> str:
        run = self._stores.todos.summary(self._lineage.header(claim.run)) if claim.place else None
        return _item_of(run.input if run else {})


def _item_of(scope: Scope) -> str:
    return digest_of(scope["item"]) if "item" in scope else ""


def _depends_on(step: str) -> str:
    return f"it depends on step {quoted(step)}, whose result is not known"


def _steps_read(templates: Any, all_steps: Iterable[str]) -> list[str]:
    names: list[str] = []
    for name, key in references_in(templates):
        names += [name] if name != "steps" else [key] if key else all_steps
    return names


def _arguments(attempt: Attempt[Step]) -> dict[str, Any]:
    """All that decides a call's result. For most steps, that is just their arguments."""
    step, scope, workflow = attempt.step, attempt.scope, attempt.workflow
    args: dict[str, Any] = render_arguments(step, scope, step.arguments)
    if step.worked_by_model:
        args = {"task": step.content, "goal": workflow.goal, "instructions": workflow.instructions}
        args |= {
            "tools": [*step.tools_in(workflow)],
            "schema": step.to_document().get("outputSchema"),
        }
        args["sees"] = {name: scope.get(name) for name in ("input", "steps", "item")}
    if step.repeat:
        written = step.call_templates
        later = {k: v for k, v in step.args.items() if "previous" in _steps_read(v, ())}
        rounds = {**written["repeat"], "doneWhen": step.done_when, "args": later}
        reads = {
            f"{name}.{key}" if key else name: _part(scope.get(name), key)
            for name, key in references_in(rounds)
            if name not in ("previous", "output", "secrets")
        }
        args = {**args, "(repeat)": rounds | {"reads": reads}}
    return args


def _part(value: Any, key: str | None) -> Any:
    return value.get(key) if key and isinstance(value, dict) else value


def _why_it_may_differ(recorded: Recorded, step: Step) -> str | None:
    """The call is the same, but the version may treat it in a way that was never tried."""
    past = recorded.step
    if recorded.ending == "done" and step.judge not in (None, past.judge):
        return "no model has judged its result by the new requirement"

    def terms(one: Step) -> list[Any]:
        return [one.retry.limit, one.timeout, one.done_when, one.judge, one.repeat]

    if recorded.ending in ("failed", "expired") and terms(step) != terms(past):
        return "it did not succeed in the past run, and its limits or checks have changed"
    return None


def _beyond_limits(recorded: Recorded, step: Step) -> str | None:
    """The error of a call that succeeded only with more retries or rounds than it now has."""
    past = recorded.step
    if step.retry.limit < recorded.retries <= past.retry.limit:
        return f"it needed {counted(recorded.retries, 'retry', 'retries')}, and has fewer now"
    if step.repeat and past.repeat and step.repeat.limit < recorded.rounds <= past.repeat.limit:
        return f"it needed {counted(recorded.rounds, 'round')}, and has fewer now"
    return None
