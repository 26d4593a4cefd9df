"""Moving large data in and out of Redis in batches, so that it is never blocked for long."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from runner.state.server import Server

BATCH = 500
"""The most todos or runs that one script touches."""
BATCH_BYTES = 1024 * 1024

T = TypeVar("T")


def batches(values: Iterable[T], size: Callable[[T], int], most: int = BATCH) -> Iterator[list[T]]:
    batch: list[T] = []
    filled = 0
    for value in values:
        batch.append(value)
        filled += size(value)
        if len(batch) == most or filled >= BATCH_BYTES:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def field_batches(fields: Iterable[tuple[str, str]]) -> Iterator[dict[str, str]]:
    return map(dict, batches(fields, lambda pair: len(pair[1])))


def stage(server: Server, command: str, batched: Iterable[Sequence[str]]) -> str:
    """Write a large hash or list to an expiring key, for a script to rename. Returns its name."""
    staging = secrets.token_hex(8)
    for arguments in batched:
        server.call("stage", arguments, staging=staging, command=command)
    return staging
