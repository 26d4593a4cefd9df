"""A worker's parts, for working on steps in this process."""

from runner.common.masking import Secrets
from runner.execution.calls.permits import Permits
from runner.execution.executor import Executor


def make_executor(tools, stores, claims):
    return Executor(tools, stores, Permits(claims), Secrets(), temporary=False)
