"""Connections that stay with Redis's primary when another server takes over that role.

A server that has become a replica may keep its connections open. It refuses writes, but it answers
reads with old data, so each connection also asks for the server's role from time to time.
"""

import math
import time
from typing import TYPE_CHECKING, Any

import redis
from redis.backoff import ExponentialBackoff
from redis.connection import AbstractConnection
from redis.exceptions import MasterDownError, ReadOnlyError
from redis.retry import Retry

ROLE_TRUSTED_FOR = 1.0
PATIENCE = 10.0
"""For this many seconds, a new connection waits for a failover to end."""
CONNECT_INTERVAL = 0.2

# Redis 6.2 puts a script's refusal inside another error. The second ends a BRPOP.
_SAID_BY_REPLICAS = ("READONLY You can't write", "instance state changed")
_read_response: Any = AbstractConnection.read_response

if TYPE_CHECKING:
    _Connection = Any
else:
    _Connection = object


class ReconnectError(redis.ConnectionError):
    """The command did nothing, and may be sent again on a new connection."""


class ReplicaError(redis.ConnectionError):
    """A new connection has reached a replica."""


RESEND = Retry(ExponentialBackoff(cap=1, base=0.005), 16, (ReconnectError,))
"""It takes about as long as `PATIENCE`. A command that may have run is never sent again."""


class Generations:
    """Shared by a pool's connections, so that all are replaced when one loses the primary."""

    def __init__(self) -> None:
        self.current = 0
        self.connected = 0
        """The latest generation that has reached a primary."""

    def end(self, generation: int) -> None:
        self.current = max(self.current, generation + 1)


class FollowsPrimary(_Connection):  # type: ignore[misc]
    """A mixin for redis-py's connection classes."""

    def __init__(self, *, generations: Generations, **options: Any) -> None:
        self._generations, self._generation = generations, generations.current
        self._check_at = math.inf
        super().__init__(**options)

    @property
    def is_superseded(self) -> bool:
        """Whether the pool has lost the primary, and found one again, since this connected."""
        return self._generation < self._generations.connected

    def connect(self) -> None:
        if self._sock:
            if self._generation == self._generations.current:
                return
            self.disconnect()
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                super().connect()
                return
            except redis.RedisError as error:
                if not self._may_be_failover(error) or time.monotonic() >= deadline:
                    raise
            time.sleep(CONNECT_INTERVAL)

    def on_connect_check_health(self, check_health: bool = True) -> None:
        self._generation = self._generations.current
        super().on_connect_check_health(check_health=False)
        if self._is_replica():
            raise ReplicaError("it is a replica, and Briefrun needs the primary")
        self._generations.connected = max(self._generations.connected, self._generation)

    def send_packed_command(self, command: Any, check_health: bool = True) -> None:
        if not self._sock:  # redis-py would reuse the last address, without asking the sentinels.
            self.connect()
        super().send_packed_command(command, check_health)

    def check_health(self) -> None:
        """redis-py calls this before it sends. To reconnect here would silently undo a WATCH."""
        if self._has_lost_primary():
            self._generations.end(self._generation)
            self.disconnect()
            raise ReconnectError("the server may no longer be the primary")

    def read_response(self, *arguments: Any, **options: Any) -> Any:
        try:
            # Not `super()`: Sentinel's class would disconnect, and lose a batch's other replies.
            return _read_response(self, *arguments, **options)
        except redis.TimeoutError:
            self._generations.end(self._generation)  # Each of the others would cost a timeout.
            raise
        except redis.ResponseError as error:
            if not _is_from_replica(error):
                raise
            self._generations.end(self._generation)
            raise ReconnectError(f"it is a replica: {error}") from None

    def _may_be_failover(self, error: redis.RedisError) -> bool:
        return isinstance(error, ReplicaError)

    def _has_lost_primary(self) -> bool:
        if self._generation != self._generations.current:
            return True
        return time.monotonic() >= self._check_at and self._is_replica()

    def _is_replica(self) -> bool:
        # Unlike ROLE and INFO, HELLO needs no permission.
        self.send_command("HELLO", self.protocol, check_health=False)
        try:
            reply = self.read_response()
        except redis.AuthenticationError:  # Its text is about the syntax of HELLO.
            raise redis.AuthenticationError("Authentication required.") from None
        except redis.ResponseError:  # Some proxies lack it. A write will still tell.
            reply = []
        self._check_at = time.monotonic() + ROLE_TRUSTED_FOR
        return "replica" in reply or b"replica" in reply


def _is_from_replica(error: redis.ResponseError) -> bool:
    return isinstance(error, ReadOnlyError | MasterDownError) or any(
        words in str(error) for words in _SAID_BY_REPLICAS
    )
