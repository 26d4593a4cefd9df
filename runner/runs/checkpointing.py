"""Copying runs from Redis to SQL: in batches as they change, and at once where it matters.

A run that has ended goes straight to the archive, so a short run is written only once. It is safe
to be killed at any point, since Redis lists a run as unsaved until it hears that SQL has it.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from runner.runs import last_success
from runner.runs.archived_runs import to_row
from runner.state import audit_entries
from runner.state.batching import BATCH
from runner.state.change_log import ChangeLog, ChangeReader, Changes
from runner.state.server import UncheckedError
from runner.state.snapshot import Taking

if TYPE_CHECKING:
    from runner.records.checkpoints import CheckpointWriter
    from runner.runs.stores import Stores

DELAY = 1.0
"""Seconds from a run's first change to its checkpoint, unless checkpoints are slow."""
SHORTEST_INTERVAL = 0.2
"""From one checkpoint to the next, so that each has more runs to share its cost."""
SHORTEST_PAUSE = 0.02
"""It lets others have the database's lock."""
LARGEST_TRANSACTION = 32 * 1024 * 1024


@dataclass
class _Request:
    """The runs that threads want saved, and that will share one transaction."""

    runs: dict[str, None] = field(default_factory=dict)
    """In order, since runs that are held until they are saved begin in that order."""
    is_over: bool = False
    error: BaseException | None = None


class Checkpointer:
    def __init__(self, stores: "Stores") -> None:
        self._stores, self._took = stores, 0.0
        self._next, self._joining, self._saving = _Request(), threading.Lock(), threading.Lock()

    def save(self, *runs: str) -> None:
        """Return once SQL has these runs as they stand now, with the children they have cancelled.

        If Redis has lost writes, it is restored first. So check afterwards that what had to be
        saved is still true.
        """
        with self._joining:
            request = self._next
            request.runs |= dict.fromkeys(runs)
        with self._saving:
            if not request.is_over:
                with self._joining:
                    self._next = _Request()
                try:
                    urgent = self._log.unsaved(None, most=-1)
                    self._copy([*request.runs | dict.fromkeys(urgent.ids)], urgent.now)
                except BaseException as error:
                    request.error = error
                request.is_over = True
        if request.error:
            raise request.error

    def save_due(self) -> float:
        """Copy one batch of the runs that are due. Returns the seconds until more will be.

        A change may just miss one batch and wait for the next. So the longer they take, the earlier
        a run is due.
        """
        began, age = time.monotonic(), max(DELAY - self._took, 0)
        due = self._log.unsaved(age)
        if due.ids:
            self._copy(due.ids, due.now)
        took = time.monotonic() - began
        self._took = max(took, self._took * 0.8)
        if len(due.ids) == BATCH:
            return 0
        return max((SHORTEST_INTERVAL if due.ids else age - due.lag) - took, SHORTEST_PAUSE)

    def save_oldest(self) -> None:
        """Copy one batch, whether it is due or not."""
        oldest = self._log.unsaved(0)
        self._copy(oldest.ids, oldest.now)

    def save_all(self) -> None:
        """Copy all that has changed so far."""
        began = due = self._log.unsaved(0)
        while due.ids and (due.oldest or 0) <= began.now:
            self._copy(due.ids, max(due.now, began.now + 1))
            due = self._log.unsaved(0)

    @property
    def _log(self) -> ChangeLog:
        return ChangeLog(self._stores.server)

    def _copy(self, runs: Sequence[str], now: int) -> None:
        while runs:
            try:
                runs = self._copy_some(runs, now)
            except UncheckedError:
                self._stores.recovery.check()

    def _copy_some(self, runs: Sequence[str], now: int) -> Sequence[str]:
        """One transaction. Returns the runs that need another."""
        stores = self._stores
        server, database = stores.server, stores.database.identity
        with stores.checkpoints.writing() as writer:
            reader = ChangeReader(server, database, writer.redis.counter)
            read, is_all = _read_with_parents(reader, runs)
            stores.audit.put(writer.session, audit_entries.take_from(read.values()))
            ended = [one.as_snapshot() for one in read.values() if one.is_for_archive]
            lacking = _store(writer, [one for one in read.values() if not one.is_for_archive])
            _deliver_endings(writer, [one for id, one in read.items() if id not in lacking])
            writer.archive([*map(to_row, ended)], last_success.rows_of(ended))
            writer.add_takers([taker for one in read.values() for taker in _takers_in(one)])
            writer.redis.counter = reader.counter
        saved = [one for id, one in read.items() if id not in lacking]
        self._log.confirm(reader.counter, now, saved, lacking)
        return [*lacking, *(id for id in runs if not (is_all or id in read))]


def _read_with_parents(
    reader: ChangeReader, runs: Sequence[str]
) -> tuple[dict[str, Changes], bool]:
    """The changes of as many runs as fit a transaction, and whether that is all of them.

    A child's first copy brings its parent's changes along. Otherwise a restored parent could start
    it a second time.
    """
    read: dict[str, Changes] = {}
    size, parents = 0, set[str]()
    for changes in reader.read(runs):
        read[changes.header.id] = changes
        parents |= _parent_to_save(changes)
        size += sum(len(text or "") for text in changes.fields.values())
        if size > LARGEST_TRANSACTION:
            break
    while parents:
        above = {one.header.id: one for one in reader.read(sorted(parents))}
        parents = set().union(*map(_parent_to_save, above.values()))
        read |= above
    return read, size <= LARGEST_TRANSACTION


def _parent_to_save(changes: Changes) -> set[str]:
    return {changes.header.parent} if changes.header.parent and changes.base is None else set()


def _takers_in(changes: Changes) -> Iterator[dict[str, object]]:
    for name, text in changes.fields.items() if changes.header.has_events else ():
        if text and name.startswith("took:"):
            taking = Taking.model_validate_json(text)
            yield {"event": taking.number, "run": changes.header.id, "step": taking.step}


def _deliver_endings(writer: "CheckpointWriter", saved: Sequence[Changes]) -> None:
    from runner.runs.trigger_causes import deliver_endings  # Not above, since it loads SQL.

    if ended := [one for one in saved if one.header.fires_triggers]:
        deliver_endings(writer, ended)


def _store(writer: "CheckpointWriter", live: Sequence[Changes]) -> list[str]:
    from runner.records.checkpoints import Checkpoint  # Not above: a worker starts without SQL.

    return writer.store(
        [
            Checkpoint(
                one.header.id,
                one.header.revision,
                one.fields,
                one.entries,
                one.first_entry,
                one.base,
            )
            for one in live
        ]
    )
