"""Collecting what threads have to send, so that it shares a round trip and a sync to disk."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from runner.execution.job_queue import JobQueue

LARGEST = 50

T = TypeVar("T")


class Batches(Generic[T]):
    """One batch is under way at a time, and none waits for more than the jobs that are ready."""

    def __init__(self, jobs: JobQueue, send: Callable[[list[T]], None]) -> None:
        self._jobs, self._send = jobs, send
        self._waiting: list[T] = []
        self._is_queued = self._is_urgent = self._is_under_way = False
        self._lock = threading.Lock()

    def add(self, entry: T, *, is_urgent: bool) -> None:
        """Call it at the end of a job. An urgent entry goes ahead of the other jobs."""
        with self._lock:
            self._waiting.append(entry)
            is_urgent = is_urgent or len(self._waiting) >= LARGEST
            if not self._is_under_way and (not self._is_queued or is_urgent > self._is_urgent):
                self._is_queued = True
                self._jobs.follow_with(self._send_next, first=is_urgent)
            self._is_urgent |= is_urgent

    def _send_next(self) -> None:
        with self._lock:
            if self._is_under_way or not self._waiting:
                return
            batch, self._waiting = self._waiting[:LARGEST], self._waiting[LARGEST:]
            self._is_under_way, self._is_urgent = True, bool(self._waiting)
        try:
            self._send(batch)
        finally:
            with self._lock:
                self._is_under_way, self._is_queued = False, bool(self._waiting)
                if self._waiting:
                    self._jobs.follow_with(self._send_next, first=self._is_urgent)
