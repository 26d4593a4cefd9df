"""Revoking the Celery tasks that steps had sent before they were cancelled or skipped."""

from runner.runs.stores import Stores
from runner.state.sent_tasks import revoke_unwanted
from runner.tools import ToolRegistry
from runner.tools.celery_tasks import RemoteTool


class Revoking:
    def __init__(self, stores: Stores, tools: ToolRegistry) -> None:
        self._stores = stores
        self.tools = [tool for tool in tools if isinstance(tool, RemoteTool)]

    def do_round(self) -> float | None:
        more = [
            revoke_unwanted(self._stores.server, tool.name, tool.remote.revoke)
            for tool in self.tools
        ]
        return 0 if any(more) else None
