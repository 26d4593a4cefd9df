"""Filling the archive with copies of a run, at times that a test chooses."""

import secrets
from dataclasses import replace

from runner.runs.archived_runs import to_row
from runner.state.batching import batches


def archive_copies(site, run, copies):
    """Each copy is its time of creation, its milliseconds, its outcome, and more of its header."""
    snapshot = run._services.history.snapshot(run.id)

    def row(at, took, outcome, more=()):
        own = {"id": secrets.token_hex(10), "created_at": at, "finished_at": at + took}
        own |= {"phase": "ended", "outcome": outcome, **dict(more)}
        header = snapshot.header.model_copy(update=own)
        return to_row(replace(snapshot, fields=snapshot.fields | {"run": header.to_json()}))

    for some in batches(copies, lambda _: 0, 1000):
        with site.stores.checkpoints.writing() as writer:
            writer.archive([row(*copy) for copy in some], [])


def busy_history(now, count):
    """A run every minute. One in fifty fails, for one of two causes."""
    for n in range(count):
        at, more = now - 60_000 * (n + 1), {"key": f"order-{n}", "labels": {"shop": "eu"}}
        more |= {"schedule": None, "tick": None, "failed_step": None, "error": None}
        if has_failed := n % 50 == 7 or 400 < n < 440:
            error = f"KeyError: order A{n} has no price" if n % 50 == 7 else "TimeoutError"
            more |= {"failed_step": "report", "error": error}
        yield at, 800 + n * 7919 % (900 + n % 1440), "failed" if has_failed else "done", more
