"""Calling a tool by name as a worker would, but in this process."""

import asyncio
import inspect

from runner.common.settings import Settings
from runner.tools import ToolContext, load_registry


class Caller:
    def __init__(self):
        self.log = []
        self.ctx = ToolContext(
            run_id="r", step_id="s", attempt=1, idempotency_key="key-1", on_log=self.log.append
        )
        self.set()

    def set(self, **settings):
        self.tools = load_registry(Settings.load(**settings))

    def __call__(self, tool, /, **args):
        result = self.tools.get(tool).call(args, self.ctx)
        return asyncio.run(result) if inspect.isawaitable(result) else result
