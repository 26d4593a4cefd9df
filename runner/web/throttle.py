"""Slowing down the guessing of tokens. It needs no store, so it holds while they are down."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from runner.common.errors import RateError
from runner.common.wording import counted

log = logging.getLogger(__name__)


class Rate(NamedTuple):
    at_once: int
    then_every: float
    """Seconds."""


FOR_AN_ADDRESS, FOR_ALL = Rate(10, 30), Rate(100, 3)
_EVERYONE, _MOST_REMEMBERED = None, 1000


class Throttle:
    """Use it from one thread. A guess is given as its digest."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._used_until: dict[str | None, float] = {}
        """When the guesses so far would have ended, had they come at exactly the allowed rate."""
        self._wrong = deque[str](maxlen=_MOST_REMEMBERED)
        self._proven = deque[str](maxlen=_MOST_REMEMBERED)

    def check(self, address: str, guess: str) -> None:
        """Raise `RateError` if the address may not guess now."""
        if guess not in self._wrong and (seconds := self._wait(address)) > 0:
            wait = counted(math.ceil(seconds), "second")
            raise RateError(f"too many wrong tokens were tried; try again in {wait}", seconds)

    def count_wrong(self, address: str, guess: str) -> None:
        """A program that repeats an old token is not guessing, so each is counted once."""
        self.check(address, guess)
        if guess in self._wrong:
            return
        self._wrong.append(guess)
        now = self._clock()
        self._used_until = {who: until for who, until in self._used_until.items() if until > now}
        for who, rate in self._rates(address).items():
            self._used_until[who] = self._used_until.get(who, now) + rate.then_every
        if self._wait(address) > 0:
            log.warning("too many wrong tokens, the latest from %r, which must now wait", address)

    def count_right(self, address: str) -> None:
        """From now on, the guesses of other addresses do not hold this one up."""
        if address not in self._proven:
            self._proven.append(address)

    def _rates(self, address: str) -> dict[str | None, Rate]:
        if address in self._proven:
            return {address: FOR_AN_ADDRESS}
        return {address: FOR_AN_ADDRESS, _EVERYONE: FOR_ALL}

    def _wait(self, address: str) -> float:
        now = self._clock()
        return max(
            self._used_until.get(who, now) - now - (rate.at_once - 1) * rate.then_every
            for who, rate in self._rates(address).items()
        )
