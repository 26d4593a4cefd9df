"""A worker's parts, for working on steps in this process."""

from runner.engine.steps.executor import Executor
from runner.engine.steps.permits import Permits
from runner.masking import Secrets


def make_executor(tools, stores, claims):
    return Executor(tools, stores, Permits(claims), Secrets(), temporary=False)
