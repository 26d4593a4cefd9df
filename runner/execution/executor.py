"""Executing one claimed step: render its call or brief its model, and say how the attempt ended."""

import copy
import hashlib
import json
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import iscoroutinefunction
from typing import Any

from runner.common.errors import InputError, NotFoundError
from runner.common.masking import Secrets, sealed_names
from runner.common.text import storable
from runner.execution import repeat_rounds, retry_policy, secret_data
from runner.execution.agent_step.agent_context import AgentContext
from runner.execution.agent_step.judge import unmet_condition, unmet_judgement
from runner.execution.agent_step.model_job import ModelJob, configured_model, model_credentials
from runner.execution.agent_step.step_agent import StepAgent
from runner.execution.agent_step.task_agent import TaskAgent
from runner.execution.calls.call import Call, Result
from runner.execution.calls.isolation import ToolProcesses
from runner.execution.calls.permits import Permits
from runner.execution.calls.threads import ToolThreads
from runner.execution.fan_out import fan_out
from runner.execution.item_cache import ItemCache
from runner.execution.kinds import approval
from runner.execution.kinds.sleep import fall_asleep
from runner.execution.kinds.subworkflow import Children
from runner.execution.lease import Lease, retry_until_reachable
from runner.runs.stores import Stores
from runner.state.claims import Claim, Outcome
from runner.state.hash_storage import LeaseLost, RunStorage, Write
from runner.state.run_views import time_of
from runner.state.snapshot import Usage
from runner.tools import Tool, ToolContext, ToolRegistry
from runner.tools.effects import acts_once, has_effect
from runner.tools.registry import step_needs_model
from runner.workflow import Retry, Scope, Step, Workflow, encode_value, holds, make_scope, render
from runner.workflow.arguments import render_arguments
from runner.workflow.for_each import value_of
from runner.workflow.graph import references_in

LOG_LINES = 200
LONGEST_LOG_LINE = 2000

logger = logging.getLogger("briefrun.tools")


@dataclass(frozen=True)
class _Attempt:
    claim: Claim
    workflow: Workflow
    step: Step
    scope: Scope
    lease: Lease
    log: deque[str]
    mask: Callable[[str], str]
    storage: RunStorage

    def idempotency_key(self, args: dict[str, Any]) -> str:
        """It tells nothing of a secret, and stays the same when one is replaced."""
        claim, written = self.claim, self.step.args
        public = {
            name: written[name] if _has_secret(written[name]) else args[name] for name in args
        }
        call = [claim.run, claim.step, claim.todo.generation, self.step.tool, public]
        return hashlib.sha256(json.dumps(call, sort_keys=True).encode()).hexdigest()[:32]

    def context(self, key: str, *, only_if_lost: bool = False) -> ToolContext:
        claim = self.claim
        return ToolContext(
            run_id=claim.run,
            step_id=claim.step,
            attempt=claim.attempt,
            idempotency_key=key,
            stop=self.lease.new_stop(only_if_lost=only_if_lost),
            on_log=self._keep,
            on_model_call=self._count,
        )

    def _count(self, read: int, written: int) -> None:
        usage = Usage(model_calls=1, input_tokens=read, output_tokens=written)
        with suppress(LeaseLost):
            self.storage.write(Write(usage=usage))

    def _keep(self, message: str) -> None:
        self.log.append(line := storable(self.mask(message), LONGEST_LOG_LINE))
        logger.info("%s/%s: %s", self.claim.run, self.claim.step, line)


class Executor:
    def __init__(
        self,
        tools: ToolRegistry,
        stores: Stores,
        permits: Permits,
        secrets: Secrets,
        temporary: bool,
    ) -> None:
        self._temporary, self._permits, settings = temporary, permits, stores.settings
        self._children = Children(stores, secrets)
        self.threads = ToolThreads()
        self.model, self._no_model = configured_model()
        self._secrets = secrets
        secrets.include(model_credentials() if self.model else {})  # A tool may read `.env`.
        self._without_key = self.model.without_secrets if self.model else str
        self._rounds = ItemCache()
        self._processes = ToolProcesses(settings)
        self._suspects = threading.Semaphore(settings.max_suspects)
        self._tools, self._server, self._settings = tools, stores.server, settings

    def execute(
        self, claim: Claim, workflow: Workflow, step: Step | None, lease: Lease
    ) -> Outcome | None:
        """Returns `None` if the lease was lost first. With no step, it renders the run's output."""
        log, give_back = deque[str](maxlen=LOG_LINES), self._permits.use(claim)
        try:
            self._secrets.refresh()
            scope = self._scope(claim, workflow, step.templates if step else workflow.output)
            if step is None:
                text = encode_value(
                    render(workflow.output, scope), self._settings, "the run's output"
                )
                return Outcome("done", self._secrets.seal(text))
            if claim.item:
                step = step.model_copy(update={"id": claim.step})
            elif not approval.has_consent(claim, workflow, step) or (
                step.when and not holds(step.when, scope)
            ):
                return Outcome("skipped", reason="skipped", harmless=True)
            elif step.approval is not None:
                return approval.ask(step, scope, self._secrets)
            elif step.sleep is not None:
                return fall_asleep(step, scope)
            elif step.value is not None:
                value = value_of(step, scope)
                text = encode_value(value, self._settings, "the value", "max_results_bytes")
                return Outcome("done", self._secrets.seal(text), harmless=True)
            elif step.for_each is not None:
                return fan_out(
                    claim, step, scope, self._storage(claim), self._settings, self._secrets
                )
            storage = self._storage(claim)
            if step.repeat:
                scope = {
                    **scope,
                    "previous": secret_data.load(
                        repeat_rounds.previous_output(claim, storage), self._secrets
                    ),
                }
            return self._outcome(
                _Attempt(claim, workflow, step, scope, lease, log, self.mask, storage)
            )
        except InputError as error:
            result = Result("failed", error=storable(str(error)), permanent=True, harmless=True)
            return retry_policy.decide(self._sealed(result), claim.todo, Retry(), list(log))
        finally:
            give_back()

    def _outcome(self, attempt: _Attempt) -> Outcome | None:
        claim, step, log = attempt.claim, attempt.step, attempt.log
        if (result := self._attempt(attempt)) is None:
            return None
        result = self._sealed(result)
        outcome = retry_policy.decide(result, claim.todo, step.retry, list(log), step.time_limit)
        if outcome.reason == "child" and outcome.kind == "waiting":
            return replace(outcome, expires_in=step.timeout)
        if not (step.repeat and outcome.kind == "done"):
            return outcome
        try:
            return repeat_rounds.after_round(
                outcome,
                step.repeat,
                claim,
                attempt.scope,
                attempt.storage,
                self._settings,
                self._secrets,
            )
        except InputError as error:  # Unlike other faults of templates, it comes after the call.
            result = Result("failed", error=storable(str(error)), permanent=True)
            return retry_policy.decide(self._sealed(result), claim.todo, step.retry, list(log))

    def _scope(self, claim: Claim, workflow: Workflow, templates: Any) -> Scope:
        def build() -> tuple[Scope, bool]:
            texts = {"input": claim.input, **claim.outputs}
            if claim.item and (names := claim.item.shares):
                fields = (name if name == "input" else f"output:{name}" for name in names)
                found = self._storage(claim).read(*fields)
                texts |= {name: text or "null" for name, text in zip(names, found, strict=True)}
            values = {name: self._secrets.unseal(text) for name, text in texts.items()}
            last = (self._storage(claim).read("last")[0] if claim.reads_last else None) or "null"
            scope = make_scope(
                workflow,
                input=values.pop("input"),
                outputs=values,
                run_id=claim.run,
                scheduled_for=time_of(claim.scheduled_for, claim.created_at),
                last_success=self._secrets.unseal(last),
                secret=self._secrets.get,
            )
            return scope, any(map(sealed_names, [last, *texts.values()]))

        scope, was_sealed = self._rounds.once(claim, "scope", build)
        if claim.item:
            scope = {**scope, "item": self._secrets.unseal(claim.item.value)}
        if was_sealed or (claim.item and sealed_names(claim.item.value)):
            secret_data.check_unsealed(templates, scope)
        return scope

    def _storage(self, claim: Claim) -> RunStorage:
        return RunStorage(self._server, claim, retry_until_reachable)

    def mask(self, text: str) -> str:
        return self._secrets.mask(self._without_key(text))

    def _sealed(self, result: Result) -> Result:
        """As it may be stored, with no secret in it."""
        if not (self._secrets.are_known or self.model):
            return result
        return replace(
            result,
            output=self._secrets.seal(result.output),
            error=result.error and self.mask(result.error),
            traceback=result.traceback and self.mask(result.traceback),
            question=result.question and self.mask(result.question),
        )

    def _attempt(self, attempt: _Attempt) -> Result | None:
        step = attempt.step
        try:
            tools = self._tools.resolve(attempt.workflow.tools_of(step))
        except NotFoundError as error:
            return self._lacking(str(error))
        if not self.model and step_needs_model(step, lambda: self._tools):
            return self._lacking(f"no model: {self._no_model}")
        if step.is_agent:
            return self._with_model(attempt, step.time_limit, self._agent(attempt, tools))
        if step.workflow is not None:
            return self._child_step(attempt)
        return self._tool_step(attempt, tools[0])

    def _child_step(self, attempt: _Attempt) -> Result | None:
        claim, began = attempt.claim, time.monotonic()
        ended = self._children.work(claim, attempt.step, attempt.scope, attempt.storage)
        checked = self._checked(attempt, ended, began)
        if checked is ended or not (checked and checked.reason == "unmet"):
            return checked
        again = f"`briefrun retry {claim.run} --from {claim.step}` runs the workflow anew"
        return replace(checked, error=f"{checked.error}; {again}", permanent=True, reason="child")

    def _lacking(self, what: str) -> Result:
        """Worth a retry: in a rolling deployment, the next worker may have it.

        A temporary worker has one command's tools, so it hands another's step back unharmed.
        """
        error = f"this worker has {what}"
        return Result("declined" if self._temporary else "failed", error=error, harmless=True)

    def _tool_step(self, attempt: _Attempt, tool: Tool) -> Result | None:
        step, began = attempt.step, time.monotonic()
        args = render_arguments(step, attempt.scope)
        if attempt.claim.item:
            args = copy.deepcopy(args)  # The tool may change what the other items read too.
        once = acts_once(tool.spec, args)
        if once and retry_policy.may_have_acted(todo := attempt.claim.todo):
            if step.always and any(one.outcome == "done" for one in todo.attempts):
                return Result("done", reason="skipped")  # It has run, ahead of its needs.
            return retry_policy.at_most_once_refusal(attempt.claim, f'this call of "{tool.name}"')
        key = attempt.idempotency_key(args) if tool.takes_context else ""
        # Stopped by force in mid-call, it could take effect unseen, behind a clean-up's back.
        must_finish = has_effect(tool.spec, args) and (
            iscoroutinefunction(tool.function) or self._is_isolated(attempt, tool)
        )
        ctx = attempt.context(key, only_if_lost=must_finish)
        call = Call(tool, args, ctx, self._settings, attempt.lease.stands)

        def conclude(cut_short: Result) -> Outcome:
            result = retry_policy.as_call_allows(cut_short, once)
            return retry_policy.decide(result, attempt.claim.todo, step.retry, list(attempt.log))

        def in_thread() -> Result | None:
            if watchdog := attempt.lease.watchdog:
                return watchdog.run(call, step.time_limit, conclude)
            give_back = self._permits.use(attempt.claim)
            return self.threads.run(call, step.time_limit, give_back, attempt.lease.is_awaited)

        result = self._checked(attempt, self._place(attempt, call, in_thread), began)
        return result and retry_policy.as_call_allows(result, once)

    def _checked(self, attempt: _Attempt, result: Result | None, began: float) -> Result | None:
        """A result that is done, held to the step's `doneWhen` and `judge`."""
        step = attempt.step
        if result is None or result.kind != "done" or not (step.done_when or step.judge):
            return result

        done, output = result, self._secrets.unseal(result.output)
        try:
            if reason := unmet_condition(step, attempt.scope, output):
                return _unmet(reason)
        except InputError as error:
            return Result("failed", error=storable(str(error)), permanent=True)

        def judge(context: AgentContext, _: ModelJob) -> Result:
            objection = unmet_judgement(context, self._secrets.mask_value(output))
            return _unmet(objection) if objection else done

        time_left = max(step.time_limit - (time.monotonic() - began), 0)
        return self._with_model(attempt, time_left, judge) if step.judge else done

    def _agent(
        self, attempt: _Attempt, tools: list[Tool]
    ) -> Callable[[AgentContext, ModelJob], Result]:
        step = attempt.step

        def make_call(call: Call) -> Result | None:
            if not (call.tool.spec.concurrency or call.tool.spec.rate):
                return self._call(attempt, call, call.run)
            with self._permits.waiting_for(call.tool.name, attempt.claim, call.ctx.stop) as may:
                return self._call(attempt, call, call.run) if may else None

        def work(context: AgentContext, job: ModelJob) -> Result:
            kind = TaskAgent if step.planning else StepAgent
            output = kind(context, job, tools, make_call, self._settings).work()
            try:
                reason = unmet_condition(step, attempt.scope, output)
            except InputError as error:  # The answer lacks a key, say; the next one may have it.
                reason = f"doneWhen cannot be checked on that answer: {error}"
            if reason := reason or unmet_judgement(context, output):
                context.set_back(context.work, reason)
                return _unmet(reason)
            return Result("done", encode_value(output, self._settings, "the model's answer"))

        return work

    def _with_model(
        self, attempt: _Attempt, timeout: float, work: Callable[[AgentContext, ModelJob], Result]
    ) -> Result | None:
        assert self.model
        claim, ctx = attempt.claim, attempt.context(attempt.idempotency_key({}))
        context = AgentContext(
            self.model,
            attempt.storage,
            claim,
            attempt.workflow,
            attempt.step,
            ctx,
            self._secrets,
            self._rounds,
        )
        job = ModelJob(ctx, lambda job: work(context, job))
        return self.threads.run(job, timeout, is_awaited=attempt.lease.is_awaited)

    def _call(
        self, attempt: _Attempt, call: Call, in_thread: Callable[[], Result | None]
    ) -> Result | None:
        """Make a call for a model, which sees its result masked."""
        result = self._place(attempt, call, in_thread)
        return result and replace(
            self._sealed(result), output=self._secrets.mask_json(result.output)
        )

    def _is_isolated(self, attempt: _Attempt, tool: Tool) -> bool:
        return tool.spec.isolated or retry_policy.is_suspect(attempt.claim)

    def _place(
        self, attempt: _Attempt, call: Call, in_thread: Callable[[], Result | None]
    ) -> Result | None:
        """Make a call in a thread or, if its tool is isolated or its step suspect, in a child."""
        timeout = attempt.step.time_limit
        if call.tool.spec.isolated:
            return self._processes.run(call, timeout)
        if not retry_policy.is_suspect(attempt.claim):
            return in_thread()
        while not self._suspects.acquire(timeout=0.2):
            if call.ctx.cancelled:
                return None
        try:
            return self._processes.run(call, timeout)
        finally:
            self._suspects.release()


def _has_secret(argument: Any) -> bool:
    return any(reference.name == "secrets" for reference in references_in(argument))


def _unmet(reason: str) -> Result:
    return Result("failed", error=storable(reason), reason="unmet")
