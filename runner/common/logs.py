"""How workers and the web server log: as text, or as JSON that names the run, step and attempt."""

import json
import logging
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from runner.common.settings import Settings

ABOUT = ("run", "step", "attempt", "worker")
working_on: ContextVar[tuple[str, str, int] | None] = ContextVar("working_on", default=None)
"""The run, step and attempt that this thread serves."""


def log_to_stderr(settings: Settings, worker: str | None = None) -> None:
    handler = logging.StreamHandler()
    if settings.log_format == "json":
        handler.setFormatter(_Json(worker))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Only Briefrun's own go down to debug.
    logging.basicConfig(
        level=max(level, logging.INFO),
        format="%(asctime)s %(levelname)s %(message)s",
        handlers=[handler],
    )
    logging.getLogger("briefrun").setLevel(level)
    logging.captureWarnings(True)
    # Below these levels they tell of every wake-up, and repeat what the heartbeat says.
    for name in ("celery", "kombu"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=PendingDeprecationWarning, module="celery")
    # httpx logs each request's whole address, and a webhook's is a secret.
    for name in ("alembic", "httpx", "uvicorn"):
        logging.getLogger(name).setLevel(logging.WARNING)


def log_rescue(reference: str) -> None:
    """`reference` is `<run>/<step>`."""
    run, _, step = reference.partition("/")
    logger = logging.getLogger("briefrun.worker")
    logger.warning("%s: rescued from a lost worker", reference, extra={"run": run, "step": step})


class _Json(logging.Formatter):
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
            **dict(zip(ABOUT, working_on.get() or (), strict=False)),
            **{name: getattr(record, name) for name in ABOUT if hasattr(record, name)},
        }
        if record.exc_info:
            line["traceback"] = record.exc_text or self.formatException(record.exc_info)
        return json.dumps(line, default=str)
