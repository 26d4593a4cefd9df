"""The tokens under which a worker claims steps."""

import threading

from runner.state.claims import IssuedTokens


class Tokens:
    """Redis rescues a claim whose token is no longer in use, so each must be given back."""

    def __init__(self, worker: str) -> None:
        self._worker, self._latest, self._lock = worker, 0, threading.Lock()
        self._in_use: set[str] = set()
        self.give_back = self._in_use.discard

    def take(self, count: int) -> list[str]:
        with self._lock:
            first, self._latest = self._latest + 1, self._latest + count
            tokens = [f"{self._worker}:{serial}" for serial in range(first, first + count)]
            self._in_use.update(tokens)
        return tokens

    def issued(self) -> IssuedTokens:
        with self._lock:
            return IssuedTokens(self._latest, list(self._in_use))
