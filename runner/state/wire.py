"""Sending commands at little cost: redis-py's client takes longer over one than Redis does."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import hiredis
import redis

SOUND_FOR = 0.005
"""Seconds after its last reply in which a connection is used again without a check."""
LARGEST_SHARED = 64 * 1024
"""A larger command travels alone, so that no batch is too long to send within the timeout."""

_AWAITED = object()
_pack: Callable[[Any], bytes] = hiredis.pack_command


class Wire:
    """Keeps busy connections out of their pool between commands. Safe across threads."""

    def __init__(self, pool: redis.ConnectionPool) -> None:
        self._pool = pool
        self._spare: deque[tuple[Any, float]] = deque()

    def send(self, command: tuple[str, ...]) -> Any:
        """The reply as Redis gives it: a hash is a flat list."""
        return _unless_error(self.exchange([_pack(command)])[0])

    def exchange(self, packed: Sequence[bytes]) -> list[Any]:
        """Send commands in one write. One that Redis refuses has its error for a reply."""
        connection = self._take()
        try:
            connection.send_packed_command([b"".join(packed)])
            replies = [_read(connection) for _ in packed]
        except BaseException:
            self._drop(connection)  # Or the next command would get a reply that is still due.
            self._drop_spares()  # They may be as dead, and each would take a timeout to tell.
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
        is_fresh = time.monotonic() - last_used < SOUND_FOR
        if connection.pid == os.getpid() and (is_fresh or _is_open(connection)):
            return connection
        self._pool.release(connection)
        return self._pool.get_connection()


class _Command:
    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self.reply: Any = _AWAITED
        self.behind: _Command | None = None
        self.turn = threading.Lock()
        """Released when its reply has come, or it is to lead the next batch."""
        self.turn.acquire()


class Batcher:
    """Sends together the commands that threads hand in while an earlier batch is under way.

    They share a write, a read and Redis's sync of its disk, and none waits for company. It is not
    for the main thread, where a signal could take away the one that is to lead.
    """

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._waiting: list[_Command] = []
        self._under_way = False
        self._lock = threading.Lock()

    def send(self, command: tuple[str, ...]) -> Any:
        mine = _Command(_pack(command))
        if len(mine.packed) > LARGEST_SHARED:
            return _unless_error(self._wire.exchange([mine.packed])[0])
        with self._lock:
            self._waiting.append(mine)
            must_wait, self._under_way = self._under_way, True
        if must_wait:
            mine.turn.acquire()
        if mine.reply is _AWAITED:
            self._lead()
        if mine.behind:  # One by one: woken all at once, they would only queue for the GIL.
            mine.behind.turn.release()
        return _unless_error(mine.reply)

    def _lead(self) -> None:
        with self._lock:
            batch, self._waiting = self._waiting, []
        try:
            replies = self._wire.exchange([one.packed for one in batch])
        except BaseException as error:
            replies = [error] * len(batch)
        with self._lock:
            self._under_way = bool(self._waiting)
            if self._waiting:
                self._waiting[0].turn.release()
        for one, reply, behind in zip(batch, replies, [*batch[1:], None], strict=True):
            one.reply, one.behind = reply, behind


def _is_open(connection: Any) -> bool:
    try:
        return not connection.can_read()
    except redis.RedisError:
        return False


def _read(connection: Any) -> Any:
    try:
        return connection.read_response()
    except redis.ResponseError as error:
        return error


def _unless_error(reply: Any) -> Any:
    if isinstance(reply, BaseException):
        raise reply
    return reply
