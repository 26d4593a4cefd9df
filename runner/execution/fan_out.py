"""Splitting a `forEach` step into items, and gathering their results when all have ended.

Each of the two is one attempt of the step. Between them the step waits and holds no slot, while its
items run as todos of their own.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from runner.blobs.run_blobs import NOT_WORTH_A_BLOB, RunBlobs
from runner.common.errors import InputError
from runner.common.references import by_content, whole_size
from runner.common.settings import ENV_PREFIX, Limits
from runner.common.wording import shorten
from runner.state.batching import BATCH, field_batches
from runner.state.claimed import Claim, Outcome
from runner.state.hash_storage import LeaseLost, Storage, Write
from runner.state.items import item_id
from runner.state.snapshot import ItemList
from runner.workflow import Scope, Step
from runner.workflow.for_each import items_of
from runner.workflow.values import too_large


def fan_out(
    claim: Claim, step: Step, scope: Scope, storage: Storage, limits: Limits, blobs: RunBlobs
) -> Outcome | None:
    """Returns `None` if the attempt has lost its lease. It is safe to call again after a crash."""
    items = claim.todo.items
    try:
        if items and items.done == items.total and items.bytes <= limits.max_value_bytes:
            return _gather(claim, items.total, storage, limits, blobs)
        return _create_items(claim, _list(step, scope, limits), storage, limits, blobs)
    except LeaseLost:
        return None


def _list(step: Step, scope: Scope, limits: Limits) -> list[Any]:
    items = items_of(step, scope)
    if len(items) > limits.max_items:
        raise InputError(
            f"forEach {shorten(str(step.for_each), 80)} gives {len(items):,} items, more than the "
            f"limit of {limits.max_items:,} ({ENV_PREFIX}MAX_ITEMS)"
        )
    return items


def _create_items(
    claim: Claim, values: list[Any], storage: Storage, limits: Limits, blobs: RunBlobs
) -> Outcome:
    if not values:
        return Outcome("done", "[]")
    digest = hashlib.sha256()
    for batch in field_batches(_item_fields(claim, values, limits, blobs)):
        storage.write(Write(batch))
        for text in batch.values():
            digest.update(f"{by_content(text)}\n".encode())
    items = ItemList(
        total=len(values), digest=digest.hexdigest()[:16], most_bytes=limits.max_value_bytes
    )
    return Outcome("waiting", reason="items", items=items)


def _item_fields(
    claim: Claim, values: list[Any], limits: Limits, blobs: RunBlobs
) -> Iterator[tuple[str, str]]:
    left = limits.max_results_bytes
    for index, value in enumerate(values):
        text = blobs.secrets.seal(blobs.encode(value, f"item {index}"))
        text = blobs.stored(text, min(limits.max_payload_bytes, max(left, NOT_WORTH_A_BLOB)))
        left -= len(text)
        yield f"item:{item_id(claim.step, index)}", text


def _gather(claim: Claim, total: int, storage: Storage, limits: Limits, blobs: RunBlobs) -> Outcome:
    results: list[str] = []
    for first in range(0, total, BATCH):
        indexes = range(first, min(first + BATCH, total))
        fields = (f"output:{item_id(claim.step, index)}" for index in indexes)
        # A result is missing only if this attempt has lost its lease, so its commit will be
        # refused.
        results += (text or "null" for text in storage.read(*fields))
    if sum(map(whole_size, results)) > limits.max_value_bytes:
        limit = too_large(limits.max_value_bytes, f"{ENV_PREFIX}MAX_VALUE_BYTES")
        raise InputError(f"the results of its items are {limit}")
    # The brackets and the commas do not count towards the limit.
    room = limits.max_results_bytes + total + 1
    return Outcome("done", blobs.stored(f"[{','.join(results)}]", room))
