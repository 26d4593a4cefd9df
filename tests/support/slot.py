"""A worker's slot in this process, for tests that need no worker of their own."""

from runner.execution.slots import Slots
from runner.tools import ToolRegistry
from tests.support import until
from tests.support.in_process import make_executor


class Slot:
    def __init__(self, site, *tools, name="w"):
        claims = site.stores.claims
        executor = make_executor(ToolRegistry(tools), site.stores, claims)
        self._slots = Slots(name, 1, claims, executor, lambda _: None)

    def advance(self):
        self._slots.advance("default")

    def finish(self, run):
        def ended():
            self.advance()
            return (state := run.state()).finished_at and state

        return until(ended, "the run to end")
