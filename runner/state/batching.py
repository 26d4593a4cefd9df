"""Moving large data in and out of Redis in batches, so that it is never blocked for long."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from runner.state.server import Server
from runner.state.snapshot import Snapshot

BATCH = 500
"""The most todos or runs that one script touches."""
BATCH_BYTES = 8 * 1024 * 1024
STAGING_SECONDS = 120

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


def read_ended(server: Server, run: str) -> Snapshot:
    """A whole copy of an ended run, or an empty one if it changed or left while it was read."""
    redis, hash, journal = server.redis, server.key("run", run), server.key("journal", run)
    with server.reaching():
        header, length = redis.hget(hash, "run"), redis.llen(journal)
        fields = dict(redis.hscan_iter(hash, count=BATCH))
        pages = (redis.lrange(journal, at, at + BATCH - 1) for at in range(0, length, BATCH))
        entries = [entry for page in pages for entry in page]
        # Any transition changes the header. The sizes reveal an eviction followed by a restore.
        after = redis.hget(hash, "run"), redis.hlen(hash), redis.llen(journal)
    return (
        Snapshot(fields, entries) if after == (header, len(fields), len(entries)) else Snapshot({})
    )


def stage_run(server: Server, snapshot: Snapshot) -> str:
    """Write a run to expiring keys for `restore.lua`, and return their random name."""
    staging = secrets.token_hex(8)
    hash, journal = server.key("draft", staging, "run"), server.key("draft", staging, "journal")
    with server.reaching(), server.redis.pipeline() as both:
        for fields in field_batches(snapshot.fields.items()):
            both.hset(hash, mapping=fields).expire(hash, STAGING_SECONDS).execute()
        for entries in batches(snapshot.journal, len):
            both.rpush(journal, *entries).expire(journal, STAGING_SECONDS).execute()
    return staging
