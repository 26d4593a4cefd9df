"""Letting a clean-up's templates read the results of all the calls that finished before it."""

from dataclasses import replace

from runner.execution.lease import retry_until_reachable
from runner.execution.worker_resources import WorkerResources
from runner.state.claimed import Claim
from runner.state.finished_calls import FinishedCalls
from runner.state.hash_storage import RunStorage
from runner.state.plan import Plan
from runner.state.run_views import time_of


def with_finished_calls(claim: Claim, plan: Plan, worker: WorkerResources) -> Claim:
    """The claim of any step other than a clean-up is returned as it is."""
    if not ((step := plan.steps.get(claim.workflow_step)) and step.always):
        return claim
    node = plan.nodes[step.id]
    storage = RunStorage(worker.stores.server, claim, retry_until_reachable)
    time = time_of(claim.scheduled_for, claim.created_at)

    def read(*fields: str) -> list[str | None]:
        return [text and worker.blobs.expand(text) for text in storage.read(*fields)]

    finished = FinishedCalls(plan, claim.run, time, read, worker.secrets)
    outputs = worker.item_cache.once(claim, "finished", lambda: finished.outputs(node.reads))
    if item := claim.item:
        item = replace(item, shares=tuple(name for name in item.shares if name not in outputs))
    return replace(claim, outputs=claim.outputs | outputs, item=item)
