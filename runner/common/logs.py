"""How workers and the web server log: as text, or as JSON that names the run, step and attempt."""

import json
import logging
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from runner.common.settings import Settings

_CONTEXT_FIELDS = ("run", "step", "attempt", "worker")
current_attempt: ContextVar[tuple[str, str, int] | None] = ContextVar(
    "current_attempt", default=None
)
"""The run, step and attempt that this thread is working on."""


def log_to_stderr(settings: Settings, worker: str | None = None) -> None:
    handler = logging.StreamHandler()
    if settings.log_format == "json":
        handler.setFormatter(_JsonFormatter(worker))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Only Briefrun's own loggers go down to the debug level.
    logging.basicConfig(
        level=max(level, logging.INFO),
        format="%(asctime)s %(levelname)s %(message)s",
        handlers=[handler],
    )
    logging.getLogger("briefrun").setLevel(level)
    logging.captureWarnings(True)
    # At lower levels these log every wake-up, and repeat what the heartbeat already logs.
    for name in ("celery", "kombu"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logging.getLogger("celery.task").setLevel(logging.INFO)  # The parent of users' task loggers.
    warnings.filterwarnings("ignore", category=PendingDeprecationWarning, module="celery")
    # httpx logs the whole URL of each request, and a webhook's URL is a secret.
    for name in ("alembic", "httpx", "uvicorn"):
        logging.getLogger(name).setLevel(logging.WARNING)


def log_rescue(reference: str) -> None:
    """`reference` is `<run>/<step>`."""
    run, _, step = reference.partition("/")
    logger = logging.getLogger("briefrun.worker")
    logger.warning("%s: rescued from a lost worker", reference, extra={"run": run, "step": step})


class _JsonFormatter(logging.Formatter):
    def __init__(self, worker: str | None) -> None:
        super().__init__()
        self._process = {"worker": worker} if worker else {}

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **self._process,
            **dict(zip(_CONTEXT_FIELDS, current_attempt.get() or (), strict=False)),
            **{name: getattr(record, name) for name in _CONTEXT_FIELDS if hasattr(record, name)},
        }
        if record.exc_info:
            line["traceback"] = record.exc_text or self.formatException(record.exc_info)
        return json.dumps(line, default=str)
