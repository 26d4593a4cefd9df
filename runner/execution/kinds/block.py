"""Taking one item through the steps of a block, as a child run."""

from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.execution.child_runs import ChildRun, NewChild
from runner.execution.large_results import stored_input
from runner.state.plan import Plan
from runner.state.run_views import describe_failure
from runner.state.snapshot import Header, Snapshot
from runner.workflow.kinds.block import BlockStep

_ENDINGS = {"refused": "was refused", "expired": "got no answer in time"}


def execute(attempt: Attempt[BlockStep]) -> Result | None:
    return _Item(attempt).advance()


class _Item(ChildRun[BlockStep]):
    def plan(self, parent: Header) -> Plan:
        attempt, block = self.attempt, self.step.model_copy(update={"id": self.claim.workflow_step})
        cache = attempt.worker.item_cache
        return cache.once(self.claim, "plan", lambda: Plan(attempt.workflow.block(block)))

    def new_child(self, parent: Header) -> NewChild:
        place = {"run": self.claim.shown_run, "step": self.claim.shown_step}
        return NewChild({"place": place}, [self._input()])

    def reopen(self, child: Header, from_step: str | None) -> None:
        """It follows its parent to another version, whose steps may read other names."""
        if parent := self.stores.todos.header(self.claim.run):
            self.control.reopen(child.id, from_step, parent.version, self._input())

    def describe_ending(self, child: Snapshot) -> str:
        if cause := describe_failure(child.header.failed_step, child.header.error):
            return cause
        for step in self.step.steps:
            if ending := _ENDINGS.get(child.todo(step.id).reason or ""):
                return f'step "{step.id}" {ending}'
        return "it was cancelled"

    def _input(self) -> str:
        worker, seen = self.attempt.worker, self.step.input_of_item(self.attempt.scope)
        blobs, room = worker.blobs_of(self.attempt.claim.run), worker.settings.max_results_bytes
        return stored_input(blobs, seen, "what its steps read", room)
