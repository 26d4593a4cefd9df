"""A worker's parts, for working on steps in this process."""

from runner.common.masking import Secrets
from runner.execution.calls.permits import Permits
from runner.execution.executor import Executor
from runner.execution.worker_resources import WorkerResources


def make_executor(tools, stores, claims):
    return Executor(WorkerResources(tools, stores, Permits(claims), Secrets(), temporary=False))


def pretend_a_worker_is_alive(stores):
    """A start then leaves it to that worker to save the run, however slow the machine is."""
    server = stores.server
    server.redis.zadd(server.key("workers"), {"absent": stores.monitor.now() + 3_600_000})
