"""Reading and following what the tools of a run have logged."""

import json
import time
from collections.abc import Iterator, Mapping

from runner.common.errors import InputError
from runner.common.wording import describe
from runner.runs.history import History
from runner.runs.inspection import check_step
from runner.runs.stores import Stores
from runner.runs.waiting import Outage, Waiter
from runner.state.run_log import CHUNK_FIELDS, lines_so_far, rows_in
from runner.state.run_views import LogLine, moment
from runner.state.snapshot import ENDED

INTERVAL = 0.2


class LogReader:
    """Each read gives the lines that are new since the one before."""

    def __init__(
        self, stores: Stores, history: History, run: str, step: str | None, after: int
    ) -> None:
        if not (type(after) is int and after >= 0):
            raise InputError(f"`after` is the number of a line, not {describe(after)}")
        self._stores, self._history, self._after = stores, history, after
        self.header = header = history.header(run)
        if step is not None:
            check_step(history.workflow(header), step.partition(".")[0])
        # The lines of a block's item are in the log of the run that has the block.
        self._owner = header.place.run if header.place else run
        self._beginning = "".join(
            f"{id}." for id in (header.place and header.place.step, step) if id
        )

    @property
    def has_ended(self) -> bool:
        """Whether the run had ended before the latest read."""
        return self.header.status in ENDED

    def read(self) -> list[LogLine]:
        header = self._history.header(self.header.id)
        fields = self._fields()
        # The count goes down only if Redis has lost some lines, whose numbers are then used again.
        lines, self._after = [*_lines(fields, self._after)], lines_so_far(fields)
        self.header = header
        return [line for line in lines if f"{line.step}.".startswith(self._beginning)]

    def follow(self, waiter: Waiter, deadline: float) -> Iterator[LogLine]:
        outage = Outage(deadline)
        while True:
            with outage.tolerated():
                yield from self.read()
                outage.ended()
                if self.has_ended:
                    return
                time.sleep(max(min(waiter.ensure_worker(self.header, deadline), INTERVAL), 0))

    def _fields(self) -> dict[str, str]:
        todos = self._stores.todos
        fields = todos.fields(self._owner, "run", "log")
        if lines_so_far(fields) > self._after:
            fields = todos.fields(self._owner, "run", "log", *CHUNK_FIELDS)
        return fields or self._history.snapshot(self._owner).fields


def _lines(fields: Mapping[str, str], after: int) -> Iterator[LogLine]:
    for last, stored_at, text in sorted(row for row in rows_in(fields) if row[0] > after):
        batch = json.loads(text)
        logged = batch.pop("lines")
        for number, (age, level, words) in enumerate(logged, last - len(logged) + 1):
            if number > after:
                at = moment(stored_at - age)
                yield LogLine(number=number, at=at, level=level, text=words, **batch)
