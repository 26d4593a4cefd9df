"""The real executor, with a test's stand-ins put in for each attempt."""

import copy
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.execution.executor import Executor
from runner.sandbox.private_stores import PrivateStores
from runner.sandbox.simulated_worker import Lineage, simulated_resources
from runner.sandbox.stand_in_secrets import StandInSecrets
from runner.testing.stand_ins import StandIns, SuppliedModel, ToolCall
from runner.tools import ToolContext, ToolRegistry
from runner.workflow import Step


class WatchingExecutor(Executor):
    def __init__(
        self, stores: PrivateStores, stand_ins: StandIns, tools: Callable[[], ToolRegistry]
    ) -> None:
        self.secrets, self.lineage = StandInSecrets(), Lineage(stores)
        super().__init__(simulated_resources(stores, ToolRegistry(), self.secrets))
        self._stores, self._stand_ins, self._tools = stores, stand_ins, tools
        self.calls = defaultdict[str, list[ToolCall]](list)
        """By the run that the test started."""

    def perform(self, attempt: Attempt[Step]) -> Result | None:
        step, claim = attempt.step, attempt.repeats or attempt.claim
        path, top = self.lineage.path(claim.run, claim.step), self.lineage.top(claim.run)
        at = timedelta(milliseconds=self._stores.server.now - self.lineage.header(top).created_at)
        made: list[ToolCall] = []

        def on_call(args: dict[str, Any], ctx: ToolContext) -> None:
            key = ctx.idempotency_key
            made.append(ToolCall(str(step.tool), path, copy.deepcopy(args), ctx.attempt, at, key))

        worker: Any = self.worker
        worker.model, worker.tools = SuppliedModel(self._stand_ins, step, path), self._tools()
        if step.tool:
            tool = self._stand_ins.tool_for(worker.tools.get(step.tool), path, on_call)
            worker.tools = ToolRegistry([tool])
        result = super().perform(attempt)
        if made and result:
            made[0].result, made[0].error = worker.blobs.whole(result.output), result.error
        self.calls[top] += made
        if mistake := self._stand_ins.mistake:
            self._stand_ins.mistake = None
            raise mistake
        return result
