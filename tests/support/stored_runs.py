"""Making and comparing copies of a run."""

import json
from dataclasses import replace
from itertools import islice

from runner.runs.archived_runs import to_row

_ABOUT_THE_COPY = ("checkpoint", "saved", "lastChange", "isUnsaved", "wasEvicted")


def contents(snapshot):
    """Its fields, without what the header says about copying them."""
    header = json.loads(snapshot.fields["run"])
    return snapshot.fields | {"run": {k: v for k, v in header.items() if k not in _ABOUT_THE_COPY}}


def archive_copies(stores, snapshot, count, changes=lambda n: {}):
    """Copies of a real run, a minute apart and oldest first, each with changes to its header."""

    def row(n):
        header = json.loads(snapshot.fields["run"])
        at = header["createdAt"] - 60_000 * (count - n)
        header |= {"id": f"{n * 2654435761 % 2**32:08x}{at:012x}", "createdAt": at}
        header |= {"finishedAt": at + 800 + n * 7919 % 900, **changes(n)}
        return to_row(replace(snapshot, fields=snapshot.fields | {"run": json.dumps(header)}))

    rows = map(row, range(count))
    while some := [*islice(rows, 1000)]:
        with stores.checkpoints.writing() as writer:
            writer.archive(some, [])
