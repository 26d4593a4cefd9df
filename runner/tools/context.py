"""What a tool can know about the attempt that calls it."""

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field


def _log_locally(message: str) -> None:
    logging.getLogger("briefrun.tools").info("%s", message)


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """Given to any parameter of a tool that is annotated with this class."""

    run_id: str
    step_id: str
    attempt: int
    """Counted from 1."""
    idempotency_key: str
    """The same for every attempt of one call, so a service can tell a repeat from a new call."""
    stop: threading.Event = field(default_factory=threading.Event, repr=False)
    """Set when the result is no longer wanted. `stop.wait(seconds)` is a sleep that ends then."""
    on_log: Callable[[str], None] = field(default=_log_locally, repr=False)
    on_record: Callable[[str, str], None] = field(default=lambda *_: None, repr=False)
    """Stores the level and the text of a record of `logging` with this attempt."""
    on_progress: Callable[[float, float | None], None] = field(default=lambda *_: None, repr=False)
    on_check: Callable[[], None] = field(default=lambda: None, repr=False)
    """Called whenever `cancelled` is read, so that the worker can catch up first."""
    on_model_call: Callable[[int, int], None] = field(default=lambda *_: None, repr=False)
    """Adds a model call to the run's metrics. It takes the input and the output tokens."""

    @property
    def cancelled(self) -> bool:
        """Whether the run was cancelled or the attempt timed out."""
        self.on_check()
        return self.stop.is_set()

    def log(self, message: object) -> None:
        """Add a line to the run's log, where it can be read while the tool runs."""
        self.on_log(str(message))

    def progress(self, done: float, total: float | None = None) -> None:
        """Show how far the call has got, as in 120 of 500. It is cheap enough for every row."""
        self.on_progress(_amount(done), None if total is None else _amount(total))


def _amount(number: float) -> float:
    if not (hasattr(number, "__float__") and 0 <= float(number) < math.inf):
        raise ValueError(f"ctx.progress takes numbers from 0 up, not {number!r}")
    return int(number) if float(number).is_integer() else float(number)
