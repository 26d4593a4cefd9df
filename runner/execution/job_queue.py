"""Running jobs in as few threads as keep them all moving.

Passing the GIL from thread to thread costs more than a short step does. So one thread does job
after job, while a spare one waits for the GIL. If the job blocks, the spare gets it, calls another
spare, and goes on with the queue.
"""

import threading
from collections import deque
from collections.abc import Callable

Job = Callable[[], None]


class JobQueue:
    """Safe across threads. A job must not raise."""

    def __init__(self, start_thread: Callable[[Job], None], on_refusal: Callable[[], None]) -> None:
        """`on_refusal` is called if no thread can be started. Its owner must then `help_out`."""
        self._start_thread, self._on_refusal = start_thread, on_refusal
        self._jobs = deque[Job]()
        self._spare = threading.Lock()
        """Held from when a spare thread is called until it has come."""
        self._newest: object = None
        self.refusal: RuntimeError | None = None

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, *jobs: Job) -> None:
        self._jobs.extend(jobs)
        self._call_spare()

    def follow_with(self, *jobs: Job, first: bool = False) -> None:
        """Add jobs at the very end of a job, whose own thread will go on with them."""
        (self._jobs.extendleft if first else self._jobs.extend)(jobs)

    def _call_spare(self) -> None:
        if self._jobs and self._spare.acquire(blocking=False):
            try:
                self._start_thread(self._serve)
            except RuntimeError as error:
                self.refusal = error
                self._spare.release()
                self._on_refusal()

    def _serve(self) -> None:
        self._newest = me = object()
        self._spare.release()
        while job := self._take():
            self._call_spare()
            job()
            if self._newest is not me and self._spare.locked():
                return  # Enough threads are at work.
            self._newest = me

    def _take(self) -> Job | None:
        try:
            return self._jobs.popleft()
        except IndexError:
            return None

    def help_out(self) -> None:
        """Do the jobs in this thread, for as long as no other can be started."""
        while self.refusal and self._jobs and self._spare.acquire(blocking=False):
            try:
                self._start_thread(self._serve)
            except RuntimeError:
                self._spare.release()
                if job := self._take():
                    job()
            else:
                self.refusal = None
