"""Closing Django's connections around each call, as Celery does around each task.

Django keeps a connection for each thread, and closes it only at the end of a request. Left open, it
would fail every later call once the server had dropped it. Nothing here imports Django for a user
who has not.
"""

import logging
import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")

logger = logging.getLogger("briefrun.worker")


def call_with_fresh_connections(call: Callable[[], T]) -> T:
    callers = []
    if _is_in_use():
        # A transaction that is open already is the caller's, such as that of a Django test.
        _close(callers := [one for one in _databases() if one.in_atomic_block])
    try:
        return call()
    finally:
        _close(callers)


async def with_fresh_connections(awaitable: Awaitable[Any]) -> Any:
    """Django's async queries all run in one thread. This gives a call its own, as a request has."""
    if not _is_in_use():
        return await awaitable
    bridge = sys.modules["asgiref.sync"]
    async with bridge.ThreadSensitiveContext():
        try:
            return await awaitable
        finally:
            await bridge.sync_to_async(_close)([])


def _is_in_use() -> bool:
    # Another thread may be in the middle of importing it.
    is_imported = hasattr(sys.modules.get("django.db"), "connections")
    return is_imported and sys.modules["django.conf"].settings.configured


def _databases() -> list[Any]:
    return sys.modules["django.db"].connections.all(initialized_only=True) if _is_in_use() else []


def _close(except_for: list[Any]) -> None:
    if not _is_in_use():
        return
    closers = [one.close for one in _databases() if one not in except_for]
    closers.append(getattr(sys.modules.get("django.core.cache"), "close_caches", lambda: None))
    for close in closers:
        try:
            close()
        except Exception as error:  # The call's own result must not be lost to this.
            logger.warning("one of Django's connections could not be closed: %r", error)
