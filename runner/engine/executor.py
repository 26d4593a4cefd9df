"""Executing one claimed step: render its call, make it, and say how the attempt ended."""

import hashlib
import json
import logging
import threading
from collections import deque
from typing import Any

from runner.engine import policy
from runner.engine.calls import Call, Result, storable
from runner.engine.isolation import ToolProcesses
from runner.engine.lease import Lease
from runner.engine.threads import ToolThreads
from runner.errors import InputError, NotFoundError
from runner.settings import Settings
from runner.state.claims import Claim, Outcome
from runner.state.plan import OUTPUT
from runner.state.snapshot import Report
from runner.state.views import moment
from runner.tools import ToolContext, ToolRegistry
from runner.workflow import Scope, Step, Workflow, encode_value, holds, make_scope, render

LOG_LINES = 200
LONGEST_LOG_LINE = 2000

logger = logging.getLogger("briefrun.tools")


class Executor:
    def __init__(self, tools: ToolRegistry, settings: Settings) -> None:
        self.threads = ToolThreads()
        self._processes = ToolProcesses(settings)
        self._suspects = threading.Semaphore(settings.max_suspects)
        self._tools = tools
        self._settings = settings

    def execute(
        self, claim: Claim, workflow: Workflow, step: Step | None, lease: Lease
    ) -> Outcome | None:
        """Returns `None` if the lease was lost first."""
        try:
            scope = _scope(claim, workflow)
            if step is None:
                assert claim.step == OUTPUT
                output = render(workflow.output, scope)
                return Outcome("done", encode_value(output, self._settings, "the run's output"))
            if step.when is not None and not holds(step.when, scope):
                return Outcome("skipped", reason="skipped", harmless=True)
            args = render(step.args, scope)
        except InputError as error:
            return _refusal(str(error), "permanent")
        return self._attempt(claim, step, args, lease)

    def _attempt(
        self, claim: Claim, step: Step, args: dict[str, Any], lease: Lease
    ) -> Outcome | None:
        try:
            tool = self._tools.get(step.tool)
        except NotFoundError as error:
            # Worth a retry: in a rolling deployment, the next worker may have it.
            missing = Result("failed", error=f"this worker has {error}", harmless=True)
            return policy.decide(missing, claim.todo, step.retry, False, [])
        if tool.spec.at_most_once and policy.may_have_acted(claim.todo):
            return _refusal(
                f'tool "{tool.name}" runs at most once, and an earlier attempt may have run it. '
                f"If it did not, `briefrun retry {claim.run} --from {step.id}`; "
                f"if it did, `briefrun skip {claim.run} {step.id}`",
                "at_most_once",
            )

        log: deque[str] = deque(maxlen=LOG_LINES)

        def on_log(message: str) -> None:
            log.append(line := storable(message, LONGEST_LOG_LINE))
            logger.info("%s/%s: %s", claim.run, claim.step, line)

        ctx = ToolContext(
            run_id=claim.run,
            step_id=step.id,
            attempt=claim.attempt,
            idempotency_key=_idempotency_key(claim, step, args),
            stop=lease.stop,
            on_log=on_log,
        )
        result = self._run(Call(tool, args, ctx, self._settings, lease.stands), step, claim)
        if result is None:
            return None
        return policy.decide(result, claim.todo, step.retry, tool.spec.at_most_once, list(log))

    def _run(self, call: Call, step: Step, claim: Claim) -> Result | None:
        if call.tool.spec.isolated:
            return self._processes.run(call, step.timeout)
        if not policy.is_suspect(claim.todo):
            return self.threads.run(call, step.timeout)
        while not self._suspects.acquire(timeout=0.2):
            if call.ctx.cancelled:
                return None
        try:
            return self._processes.run(call, step.timeout)
        finally:
            self._suspects.release()


def _scope(claim: Claim, workflow: Workflow) -> Scope:
    return make_scope(
        workflow,
        input=json.loads(claim.input),
        outputs={step: json.loads(text) for step, text in claim.outputs.items()},
        run_id=claim.run,
        scheduled_for=moment(claim.created_at),
    )


def _refusal(error: str, reason: str) -> Outcome:
    """A final failure of an attempt that called no tool."""
    return Outcome("failed", report=Report(error=storable(error)), reason=reason, harmless=True)


def _idempotency_key(claim: Claim, step: Step, args: dict[str, Any]) -> str:
    call = json.dumps([claim.run, step.id, claim.todo.generation, step.tool, args], sort_keys=True)
    return hashlib.sha256(call.encode()).hexdigest()[:32]
