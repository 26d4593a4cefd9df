"""Letting an attempt give up its thread while its call waits on the event loop."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Suspended(BaseException):
    """Unwinds an attempt. Each function that it passes adds what it had left to do to `rest`."""

    def __init__(
        self, when_ready: Callable[[Callable[[], None]], None], rest: Callable[[], Any]
    ) -> None:
        self.when_ready, self.rest = when_ready, rest

    def resume_within(self, function: Callable[..., Any], *arguments: Any) -> None:
        """The function's last argument will be the work that was left until now."""
        self.rest = partial(function, *arguments, self.rest)


def afterwards(go_on: Callable[[T], U], work: Callable[[], T]) -> U:
    """`go_on(work())`, even if the work is suspended in between."""
    try:
        result = work()
    except Suspended as suspended:
        suspended.resume_within(afterwards, go_on)
        raise
    return go_on(result)
