"""`HarnessRun`, a run that a test has started."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from runner.runs.block_views import with_block_steps, with_steps_of_item
from runner.runs.control import RunControl
from runner.runs.history import History
from runner.runs.inspection import state_of
from runner.sandbox.private_stores import PrivateStores
from runner.state.run_views import ItemState, RunState, RunSummary, StepState, milliseconds
from runner.state.snapshot import RunStatus
from runner.testing.stand_ins import ToolCall
from runner.testing.step_names import names_of

__tracebackhide__ = True


@dataclass(frozen=True)
class Driver:
    """What a run needs from its harness."""

    stores: PrivateStores
    finish: Callable[[str], None]
    check_names: Callable[[str, str | None], None]
    """Raises unless the tool exists, and the step calls it."""


class HarnessRun:
    """A run in a test. Its methods that move it on return once it has ended again."""

    def __init__(self, id: str, calls: list[ToolCall], driver: Driver) -> None:
        self.id = id
        self.calls = calls
        """Every call of a tool so far, in order, with those of blocks, sub-workflows and undos."""
        self._driver, self._history = driver, History(driver.stores)
        self._control = RunControl(driver.stores, self._history)
        self._summary: RunSummary = self._history.summary(id)

    def __repr__(self) -> str:
        run = self._summary
        return f"<run of {run.workflow}: {': '.join(filter(None, [run.status, run.error]))}>"

    @property
    def status(self) -> RunStatus:
        """`done`, `failed` or `cancelled`; or `waiting`, if `start` has left it at a wait."""
        return self._read().status

    @property
    def output(self) -> Any:
        """The run's output, if it is done."""
        return self._read().output

    @property
    def error(self) -> str | None:
        """The step that failed the run, and its error."""
        return self._read().error

    @property
    def elapsed(self) -> timedelta:
        """The simulated time that it has taken. Each attempt counts as a millisecond."""
        run = self._read()
        end = milliseconds(run.finished_at) if run.finished_at else self._driver.stores.server.now
        return timedelta(milliseconds=end - milliseconds(run.created_at))

    def calls_to(self, tool: str, *, step: str | None = None) -> list[dict[str, Any]]:
        """Return the arguments of each call of a tool, in order, perhaps only of one step's."""
        self._driver.check_names(tool, step)
        made = (call for call in self.calls if call.tool == tool)
        return [call.args for call in made if step is None or step in names_of(call.step)]

    def state(self) -> RunState:
        """Return the run's state, with all its steps."""
        return with_block_steps(self._history, self._history.snapshot(self.id), None)

    def step(self, step: str) -> StepState | ItemState:
        """Return the state of a step, or of an item such as `sent.7` or `each.7.pay`."""
        run, id = self._history.locate(self.id, step)
        snapshot = self._history.readable(self._history.snapshot(run))
        workflow = self._history.workflow(snapshot.header)
        state = state_of(snapshot, workflow, id, None, 0, 100).model_copy(update={"id": step})
        return with_steps_of_item(self._history, state) if isinstance(state, ItemState) else state

    def finish(self) -> Self:
        """Take the run to its end, with all that the test has supplied by now."""
        self._driver.finish(self.id)
        self._read()
        return self

    def cancel(self) -> Self:
        """Cancel the run, and carry out its undos and clean-ups."""
        self._control.cancel(self.id)
        return self.finish()

    def retry(self, *, from_step: str | None = None) -> Self:
        """Continue a failed or cancelled run, as `Run.retry` does."""
        self._control.retry(self.id, from_step, None)
        return self.finish()

    def undo(self) -> Self:
        """Give the run up and reverse its steps, as `Run.undo` does."""
        self._control.undo(self.id)
        return self.finish()

    def _read(self) -> RunSummary:
        """It stays known after the harness is closed, when pytest may print a failure."""
        if self._driver.stores.has_database_open:
            self._summary = self._history.summary(self.id)
        return self._summary
