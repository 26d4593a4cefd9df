"""Filling the archive with copies of a run, at times that a test chooses."""

import secrets
from dataclasses import replace

from runner.runs.archived_runs import to_row
from runner.state.batching import batches


def archive_copies(site, run, copies):
    """Each copy is its time of creation, the milliseconds that it took, and its outcome."""
    snapshot = run._services.history.snapshot(run.id)

    def row(at, took, outcome):
        own = {"id": secrets.token_hex(10), "created_at": at, "finished_at": at + took}
        header = snapshot.header.model_copy(update=own | {"phase": "ended", "outcome": outcome})
        return to_row(replace(snapshot, fields=snapshot.fields | {"run": header.to_json()}))

    for some in batches(copies, lambda _: 0, 1000):
        with site.stores.checkpoints.writing() as writer:
            writer.archive([row(*copy) for copy in some], [])
