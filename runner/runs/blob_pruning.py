"""Deleting the blobs of runs that have been pruned.

A blob is in the folder of the run that wrote it, but its reference may have been copied: to a
parent or a child, a last success, an event, or the input of another run. So a folder goes only once
its run is gone and nothing in the database names it. The database is searched only if there is a
folder whose run is gone.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from sqlalchemy import select

from runner.blobs.blob_store import HOLDS
from runner.blobs.places import Place, folder_of, open_place
from runner.records.tables import CheckpointFieldRow, DeliveryRow, EventRow, RunRow, SuccessRow
from runner.runs.history import History
from runner.runs.stores import Stores

_ID_BOUNDS = ["", *(f"{number:02x}" for number in range(1, 256)), "z"]


def prune_blobs(stores: Stores) -> None:
    if (folder := folder_of(stores.settings)) and not folder.exists():
        return
    place, installation = open_place(stores.settings), stores.database.identity
    runs = place.folders(installation)
    unused = set(runs) - History(stores).statuses(runs).keys()
    key = re.compile(rf"{re.escape(installation)}/(\w+)/[0-9a-f]{{64}}(?:{re.escape(HOLDS)})?")
    followed: set[str] = set()
    for text in _texts_naming(stores, installation) if unused else ():
        unused -= set(_runs_named(text, key, place, followed))
        if not unused:
            return
    for run in unused:
        place.delete(f"{installation}/{run}")


def _runs_named(text: str, key: re.Pattern[str], place: Place, followed: set[str]) -> Iterator[str]:
    for found in key.finditer(text):
        yield found[1]
        if found[0].endswith(HOLDS) and found[0] not in followed:
            followed.add(found[0])
            with suppress(FileNotFoundError):  # It is another machine's, or only data.
                yield from _runs_named(
                    b"".join(place.read(found[0])).decode(), key, place, followed
                )


def _texts_naming(stores: Stores, installation: str) -> Iterator[str]:
    """In the order in which references move, so that one that moves meanwhile is still met."""

    def search(column: Any, *conditions: Any) -> Iterator[str]:
        query = select(column).where(column.contains(f"{installation}/"), *conditions)
        with stores.database.reading() as session:
            yield from session.scalars(query.execution_options(yield_per=10))

    for column in (SuccessRow.value, DeliveryRow.scope, EventRow.data):
        yield from search(column)
    stores.checkpointer.save_all()
    yield from search(CheckpointFieldRow.value)
    # In many short transactions, as the archive may be large.
    for first, following in pairwise(_ID_BOUNDS):
        for column in (RunRow.summary, RunRow.details):
            yield from search(column, RunRow.id >= first, RunRow.id < following)
