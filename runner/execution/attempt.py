"""One attempt at a step, with all that its kind needs in order to execute it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from runner.common.log_capture import capture_logging
from runner.execution.lease import Lease
from runner.execution.tool_log import ToolLog
from runner.execution.worker_resources import WorkerResources
from runner.state.claimed import Claim
from runner.state.hash_storage import LeaseLost, RunStorage, Write
from runner.state.snapshot import Usage
from runner.tools import ToolContext
from runner.workflow import Scope, Step, Workflow
from runner.workflow.graph import references_in

S = TypeVar("S", bound=Step, covariant=True)


@dataclass
class Attempt(Generic[S]):
    step: S
    """For an item of a `forEach`, its `id` is the item's."""
    scope: Scope
    """The names that its templates can use."""
    workflow: Workflow
    claim: Claim
    lease: Lease
    storage: RunStorage
    worker: WorkerResources
    began: float
    """On the worker's `CallClock`."""
    repeats: Claim | None = None
    """An undo may make the call of its step again. This is its claim, with that step's todo."""

    @property
    def log(self) -> list[str]:
        """The last lines that it has logged."""
        return self.claim.log.tail()

    @property
    def time_left(self) -> float:
        return max(self.step.time_limit - (self.worker.threads.clock.now() - self.began), 0)

    def idempotency_key(self, args: dict[str, Any]) -> str:
        """The key is made without the secrets, so it stays the same when one is replaced."""
        claim, written = self.repeats or self.claim, self.step.args
        public = {
            name: written[name] if _has_secret(written[name]) else args[name] for name in args
        }
        call = [claim.run, claim.step, claim.todo.generation, self.step.tool, public]
        return hashlib.sha256(json.dumps(call, sort_keys=True).encode()).hexdigest()[:32]

    def tool_context(self, key: str, *, only_if_lost: bool = False) -> ToolContext:
        """From here on, what the user's code logs in this context belongs to the attempt too."""
        claim, log = self.repeats or self.claim, self._tool_log()
        return ToolContext(
            run_id=claim.shown_run,
            step_id=claim.shown_step,
            attempt=self.claim.attempt + (self.repeats.attempt if self.repeats else 0),
            idempotency_key=key,
            stop=self.lease.new_stop(only_if_lost=only_if_lost),
            on_log=log.log,
            on_record=log.record,
            on_progress=log.progress,
            on_check=self.worker.threads.clock.pause_if_stalled,
            on_model_call=self._count_model_call,
        )

    def _count_model_call(self, read: int, written: int) -> None:
        usage = Usage(model_calls=1, input_tokens=read, output_tokens=written)
        with suppress(LeaseLost):
            self.storage.write(Write(usage=usage))

    def _tool_log(self) -> ToolLog:
        """It outlives the attempt in this thread's context, so it must not refer to the attempt."""
        worker = self.worker
        log = ToolLog(self.claim, lambda: worker.stores.claims, worker.mask)
        capture_logging(log.record, lambda: (tool.function.__module__ for tool in worker.tools))
        return log


def _has_secret(argument: Any) -> bool:
    return any(reference.name == "secrets" for reference in references_in(argument))
