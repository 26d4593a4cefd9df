"""Retrying the run of a tick when its turn comes."""

import logging

from runner.common.errors import InputError
from runner.common.text import storable
from runner.records.tables import TickRow
from runner.runs.control import RunControl
from runner.runs.history import History
from runner.runs.stores import Stores
from runner.scheduling import tick_policies
from runner.scheduling.tick_runs import TickStarter
from runner.state.snapshot import Stored

logger = logging.getLogger("briefrun.worker")


class QueuedRetry(Stored):
    ended_at: int
    """The ending that it is for. A run that has been retried since then is left alone."""
    from_step: str | None = None
    version: int | None = None


def queue_retry(tick: TickRow, run: str, retry: QueuedRetry) -> None:
    if (tick.state, tick.retry) == ("starting", retry.to_json()):  # Its turn has just come.
        return
    tick.state, tick.run, tick.retry = "to_retry", run, retry.to_json()
    tick.reason = tick.spec = tick.held_until = None
    tick.concurrency = tick_policies.MOST_AT_ONCE


class TickRetrier:
    def __init__(self, stores: Stores, starter: TickStarter) -> None:
        self._stores = stores
        self._control = RunControl(stores, History(stores), starter.prepare_retry)

    def retry(self, tick: TickRow) -> str | None:
        """Return why it cannot be retried, if so. It is safe to do twice."""
        run, asked = str(tick.run), QueuedRetry.model_validate_json(str(tick.retry))
        try:
            self._control.retry_ending(run, asked.ended_at, asked.from_step, asked.version)
        except InputError as error:
            logger.warning("schedule %s: run %s was not retried: %s", tick.schedule, run, error)
            return f"not retried: {storable(str(error), 2000)}"
        return None
