"""Clients that repeat some duties for as long as an ordeal lasts."""

import threading
import traceback
from contextlib import ExitStack, contextmanager

from runner.common.errors import UnreachableError


class Duties:
    """Takes the pause after each duty. Each has a thread, so that none holds up another."""

    def __init__(self, pauses):
        self.errors, self._is_over = [], threading.Event()
        self._turns = {duty: threading.Lock() for duty in pauses}
        self._threads = [
            threading.Thread(target=self._repeat, args=one, daemon=True) for one in pauses.items()
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._is_over.set()
        for thread in self._threads:
            thread.join(60)

    @contextmanager
    def held(self):
        """No client is in a call meanwhile."""
        with ExitStack() as stack:
            for turn in self._turns.values():
                stack.enter_context(turn)
            yield

    def _repeat(self, duty, pause):
        while not self._is_over.wait(pause):
            with self._turns[duty]:
                try:
                    duty()
                except UnreachableError:
                    pass
                except Exception:
                    self.errors.append(traceback.format_exc())
