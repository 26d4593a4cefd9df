"""What a tool can know about the attempt that calls it."""

import logging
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
    on_model_call: Callable[[int, int], None] = field(default=lambda *_: None, repr=False)
    """Adds a model call to the run's metrics. It takes the input and the output tokens."""

    @property
    def cancelled(self) -> bool:
        """Whether the run was cancelled or the attempt timed out."""
        return self.stop.is_set()

    def log(self, message: object) -> None:
        """Store a line with this attempt."""
        self.on_log(str(message))
