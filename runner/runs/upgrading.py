"""Moving a Redis of format 1 to format 2.

Its runs and conversations are copied to SQL, and its keys are deleted. The runs then come back as
they would after any loss. If that is interrupted, the next process goes on with it.
"""

import logging

from runner.common.errors import InputError
from runner.common.wording import counted
from runner.records.checkpoints import Checkpoint
from runner.records.sessions import SessionRecords
from runner.runs import last_success
from runner.runs.archived_runs import from_columns, to_row
from runner.runs.stores import Stores
from runner.state.batching import batches
from runner.state.format_1 import Format1Store
from runner.state.server import FORMAT, Server
from runner.state.snapshot import Snapshot

logger = logging.getLogger("briefrun")


def upgrade_from_format_1(stores: Stores, server: Server) -> bool:
    """Returns whether there was anything to upgrade. The caller has the lock to restore."""
    old = Format1Store(server)
    if not old.exists():
        return False
    _check_possible(stores, server, old)
    old.close(stores.database.identity)
    total = 0
    for runs in batches(old.runs(), lambda run: sum(map(len, run.fields.values()))):
        _store(stores, runs)
        total += len(runs)
    for name, fields in old.sessions():
        _store_session(SessionRecords(stores.database, name), fields)
    old.remove()
    logger.info("Redis is now of format %d, with %s", FORMAT, counted(total, "run"))
    return True


def _check_possible(stores: Stores, server: Server, old: Format1Store) -> None:
    if old.database() not in (None, stores.database.identity):
        raise stores.wrong_database(server)
    if workers := old.live_workers():
        raise InputError(
            f"Redis at {server.address} holds state of format 1, which this Briefrun moves to "
            f"format {FORMAT}. First stop the workers of the earlier release: {', '.join(workers)}"
        )


def _store(stores: Stores, runs: list[Snapshot]) -> None:
    summaries = stores.archive.summaries([run.header.id for run in runs])
    archived = {id: from_columns(summary).header.revision for id, summary in summaries.items()}
    new = [run for run in runs if run.header.revision > archived.get(run.header.id, -1)]
    ended = [run for run in new if run.header.phase == "ended"]
    live = [run for run in new if run.header.phase != "ended"]
    with stores.checkpoints.writing() as writer:
        writer.store(
            [Checkpoint(r.header.id, r.header.revision, r.fields, r.journal) for r in live]
        )
        writer.archive([*map(to_row, ended)], last_success.rows_of(ended))


def _store_session(records: SessionRecords, fields: dict[str, str]) -> None:
    if records.is_empty():
        records.change("", lambda _: fields)
