"""Subscriptions that reuse pooled connections.

redis-py's `PubSub` closes its connection each time, which costs nearly four times the CPU time.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import redis

TRUSTED_FOR = 1.0
"""After this many seconds of silence a connection may be dead, so it is closed and not reused."""


class Published(NamedTuple):
    channel: str
    text: str


class Channel:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self.received_at = time.monotonic()

    def next(self, timeout: float) -> Published | None:
        """The next message, if one comes in time."""
        if not self._connection.can_read(timeout):
            return None
        self.received_at = time.monotonic()
        return Published(*self._connection.read_response()[-2:])


@contextmanager
def subscribe(pool: redis.ConnectionPool, name: str, *, is_pattern: bool) -> Iterator[Channel]:
    connection: Any = pool.get_connection()
    kind, is_clean = "p" if is_pattern else "", False
    try:
        connection.send_command(f"{kind}subscribe", name)
        connection.read_response()
        yield (channel := Channel(connection))
        if time.monotonic() - channel.received_at < TRUSTED_FOR:
            with suppress(redis.RedisError):
                connection.send_command(f"{kind}unsubscribe")
                while connection.read_response()[0] != f"{kind}unsubscribe":
                    pass
                is_clean = True
    finally:
        if not is_clean:
            connection.disconnect()
        pool.release(connection)
