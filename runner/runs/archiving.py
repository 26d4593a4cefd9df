"""Removing archived runs from Redis, and pruning them in SQL."""

from datetime import UTC, datetime, timedelta

from runner.runs import last_success
from runner.runs.archived_runs import from_columns, to_row
from runner.runs.stores import Stores
from runner.state.change_log import ChangeLog, Eviction
from runner.state.run_views import milliseconds
from runner.state.snapshot import Snapshot

HIDE_FOR = 10
"""Seconds for which other workers leave a large run alone. After that they take it over."""


def archive_batch(stores: Stores, age: float) -> int:
    """Archive and evict some of the runs that ended `age` seconds ago or more. Returns how many."""
    stores.checkpointer.save_all()
    return evict_batch(stores, age)


def evict_batch(stores: Stores, age: float) -> int:
    """Evict some of the runs that SQL has, and that ended `age` seconds ago or more."""
    log = ChangeLog(stores.server)
    _trace(stores, eviction := log.evict(age, HIDE_FOR))
    if (large := eviction.large) and (revision := _archive_from_checkpoint(stores, large)):
        _trace(stores, log.evict_large(large, revision))
    return len(eviction.evicted) + bool(large)


def _trace(stores: Stores, eviction: Eviction) -> None:
    """A run's span is sent now, since the client that archives a run may have no tracing."""
    if eviction.evicted and (tracer := stores.tracer):
        for row in filter(None, map(stores.archive.get, eviction.evicted)):
            snapshot = from_columns(row.summary, row.details, row.journal)
            tracer.run(snapshot, is_known=row.id in eviction.again)


def _archive_from_checkpoint(stores: Stores, run: str) -> int | None:
    """Returns the revision that the archive then has.

    Reading a large run from Redis at its end would hold up the checkpoints of all the others.
    """
    stores.bind_database()
    for fields, journal in stores.checkpoints.read([run]):
        if (snapshot := Snapshot(fields, journal)).header.phase != "ended":
            return None
        row = to_row(snapshot)
        with stores.checkpoints.writing() as writer:
            writer.archive([row], last_success.rows_of([snapshot]))
    summary = stores.lookups.summary(run)
    return from_columns(summary).header.revision if summary else None


def prune(stores: Stores, older_than: float) -> int:
    """Delete the archived runs that ended more than `older_than` seconds ago, and old records."""
    from runner.runs.blob_pruning import prune_blobs  # Not above: a worker starts without SQL.

    before = datetime.now(UTC) - timedelta(seconds=older_than)
    with stores.checkpoints.writing() as writer:
        writer.redis.pruned_before = max(writer.redis.pruned_before, milliseconds(before))
    stores.schedules.prune(milliseconds(before))
    while stores.triggers.prune(milliseconds(before), ("started", "sent", "skipped", "failed")):
        pass
    stores.outbox.prune(milliseconds(before))
    stores.archive.prune_successes(milliseconds(before))
    pruned = stores.archive.prune(before)
    prune_blobs(stores)
    return pruned
