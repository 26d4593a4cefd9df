"""Subscriptions that reuse pooled connections.

redis-py's `PubSub` closes its connection each time, which costs nearly four times the CPU time.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import redis

from runner.state.failover import RESEND

TRUSTED_FOR = 1.0
"""After this many seconds of silence a connection may be dead, so it is closed and not reused."""


class Published(NamedTuple):
    channel: str
    text: str


class Channel:
    def __init__(self, connection: Any, wanted: str | None) -> None:
        self._connection, self._wanted = connection, wanted
        self.received_at = time.monotonic()

    def next(self, timeout: float) -> Published | None:
        """The next message, if one comes in time."""
        if self._connection.is_superseded:  # A former primary would just stay silent.
            raise redis.ConnectionError("the subscription may be to a former primary")
        deadline = time.monotonic() + timeout
        while self._connection.can_read(timeout):
            self.received_at = time.monotonic()
            message = Published(*self._connection.read_response()[-2:])
            if self._wanted is None or fnmatchcase(message.channel, self._wanted):
                return message
            if (timeout := deadline - self.received_at) <= 0:
                break
        return None


@contextmanager
def subscribe(pool: redis.ConnectionPool, name: str, *, pattern: str | None) -> Iterator[Channel]:
    """With `pattern`, subscribe to that, and pass on the messages whose channels match `name`."""
    connection: Any = pool.get_connection()
    kind, is_clean = "p" if pattern else "", False
    try:
        RESEND.call_with_retry(
            lambda: connection.send_command(f"{kind}subscribe", pattern or name),
            connection.disconnect,
        )
        connection.read_response()
        yield (channel := Channel(connection, name if pattern else None))
        if time.monotonic() - channel.received_at < TRUSTED_FOR:
            with suppress(redis.RedisError):
                # The check of the role is a command that a subscriber may not send.
                connection.send_command(f"{kind}unsubscribe", check_health=False)
                while connection.read_response()[0] != f"{kind}unsubscribe":
                    pass
                is_clean = True
    finally:
        if not is_clean:
            connection.disconnect()
        pool.release(connection)
