"""One attempt at a step, with all that its kind needs in order to execute it."""

import hashlib
import json
import logging
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from runner.common.text import storable
from runner.execution.lease import Lease
from runner.execution.worker_resources import WorkerResources
from runner.state.claims import Claim
from runner.state.hash_storage import LeaseLost, RunStorage, Write
from runner.state.snapshot import Usage
from runner.tools import ToolContext
from runner.workflow import Scope, Step, Workflow
from runner.workflow.graph import references_in

LOG_LINES = 200
LONGEST_LOG_LINE = 2000

logger = logging.getLogger("briefrun.tools")

S = TypeVar("S", bound=Step, covariant=True)


@dataclass(frozen=True)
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
    log: deque[str] = field(default_factory=lambda: deque(maxlen=LOG_LINES))
    repeats: Claim | None = None
    """An undo may make the call of its step again. This is its claim, with that step's todo."""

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
        claim = self.repeats or self.claim
        return ToolContext(
            run_id=claim.shown_run,
            step_id=claim.shown_step,
            attempt=self.claim.attempt + (self.repeats.attempt if self.repeats else 0),
            idempotency_key=key,
            stop=self.lease.new_stop(only_if_lost=only_if_lost),
            on_log=self._log,
            on_model_call=self._count_model_call,
        )

    def _count_model_call(self, read: int, written: int) -> None:
        usage = Usage(model_calls=1, input_tokens=read, output_tokens=written)
        with suppress(LeaseLost):
            self.storage.write(Write(usage=usage))

    def _log(self, message: str) -> None:
        self.log.append(line := storable(self.worker.mask(message), LONGEST_LOG_LINE))
        logger.info("%s/%s: %s", self.claim.run, self.claim.step, line)


def _has_secret(argument: Any) -> bool:
    return any(reference.name == "secrets" for reference in references_in(argument))
