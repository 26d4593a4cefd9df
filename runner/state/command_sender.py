"""Sending commands on redis-py's connections, but without its client.

The client would double the CPU time of a command, and every step makes at least one.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import hiredis
import redis

from runner.state.failover import RESEND, ReconnectError

UNCHECKED_FOR = 0.005
"""For this many seconds after its last reply, a connection is reused without a check."""

_pack: Callable[[Any], bytes] = hiredis.pack_command


class CommandSender:
    """Sends commands, and keeps its connections out of the pool in between. Safe across threads."""

    def __init__(self, pool: redis.ConnectionPool) -> None:
        self._pool = pool
        self._spare: deque[tuple[Any, float]] = deque()

    def send(self, command: tuple[str, ...]) -> Any:
        """Returns the raw reply, in which a hash is a flat list."""
        return _unless_error(self.exchange([_pack(command)])[0])

    def send_all(self, commands: Sequence[tuple[str, ...]]) -> list[Any]:
        """Like `exchange`, for commands that are not packed yet."""
        return self.exchange([*map(_pack, commands)])

    def exchange(self, packed: Sequence[bytes]) -> list[Any]:
        """Send commands in one write. If Redis refuses one, its reply is the exception.

        Those that a former primary refuses are sent again, to the new one.
        """
        replies = self._exchange_once(packed)
        if ReconnectError in map(type, replies):
            self._resend_refused(packed, replies)
        return replies

    def _resend_refused(self, packed: Sequence[bytes], replies: list[Any]) -> None:
        refused = _refused(replies)

        def resend() -> None:
            nonlocal refused
            again = self._exchange_once([packed[at] for at in refused])
            for at, reply in zip(refused, again, strict=True):
                replies[at] = reply
            if refused := _refused(replies):
                raise replies[refused[0]]

        self._drop_spares()
        try:
            RESEND.call_with_retry(resend, lambda _: self._drop_spares())
        except redis.RedisError as error:  # The other commands have run, and keep their replies.
            for at in refused:
                replies[at] = error

    def _exchange_once(self, packed: Sequence[bytes]) -> list[Any]:
        connection = self._take()
        try:
            connection.send_packed_command([b"".join(packed)])
            replies = [_read(connection) for _ in packed]
        except ReconnectError as error:
            self._drop(connection)
            return [error] * len(packed)
        except BaseException:
            self._drop(connection)  # Otherwise the next command would read a stale reply.
            self._drop_spares()  # They may be dead too, and each would cost a timeout.
            raise
        self._spare.append((connection, time.monotonic()))
        return replies

    def _drop(self, connection: Any) -> None:
        connection.disconnect()
        self._pool.release(connection)

    def _drop_spares(self) -> None:
        with suppress(IndexError):
            while True:
                self._drop(self._spare.pop()[0])

    def _take(self) -> Any:
        try:
            connection, last_used = self._spare.pop()
        except IndexError:
            return self._pool.get_connection()
        is_fresh = time.monotonic() - last_used < UNCHECKED_FOR
        if connection.pid == os.getpid() and (is_fresh or _is_open(connection)):
            return connection
        self._pool.release(connection)
        return self._pool.get_connection()


def ask(connection: Any, commands: Sequence[tuple[str, ...]]) -> list[Any]:
    """Send commands on one connection. If Redis refuses one, its reply is the exception."""
    connection.send_packed_command([b"".join(map(_pack, commands))], check_health=False)
    return [_read(connection) for _ in commands]


def _is_open(connection: Any) -> bool:
    try:
        return not connection.can_read()
    except redis.RedisError:
        return False


def _read(connection: Any) -> Any:
    try:
        return connection.read_response()
    except (redis.ResponseError, ReconnectError) as error:
        return error


def _refused(replies: list[Any]) -> list[int]:
    return [at for at, reply in enumerate(replies) if isinstance(reply, ReconnectError)]


def _unless_error(reply: Any) -> Any:
    if isinstance(reply, BaseException):
        raise reply
    return reply
