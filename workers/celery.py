"""The Celery app and its one task. `celery -A workers worker` finds it here."""

import sys
from typing import Any

from celery import _state, bootsteps, signals
from celery.concurrency import thread

from runner.common.errors import BriefrunError, InputError
from runner.common.logs import log_to_stderr
from runner.common.settings import Settings
from workers.broker import celery_settings
from workers.private_app import PrivateApp
from workers.service import Service


def exit_with(error: BriefrunError) -> SystemExit:
    print(f"error: {error}", file=sys.stderr)
    return SystemExit(error.exit_status)


app = PrivateApp("briefrun")
try:
    settings = Settings.load()
    app.conf.update(celery_settings(settings))
except BriefrunError as error:
    raise exit_with(error) from None


@app.task(name="briefrun.advance", shared=False)  # type: ignore[untyped-decorator]
def advance(queue: str) -> None:
    """A wake-up: there may be a step to claim. Losing one, or getting it twice, does no harm."""
    app.service.slots.advance(queue)


class ServiceStep(bootsteps.StartStopStep):  # type: ignore[misc]
    """Ties a `Service` to the life of a Celery worker."""

    def __init__(self, worker: Any, briefrun: dict[str, Any] | None = None, **_: Any) -> None:
        try:
            if not issubclass(worker.pool_cls, thread.TaskPool):
                raise InputError("Briefrun's workers need Celery's `threads` pool; drop --pool")
            queues = sorted(app.amqp.queues.consume_from)
            app.service = Service(
                settings, queues=queues, slots=worker.concurrency, **briefrun or {}
            )
        except BriefrunError as error:
            raise exit_with(error) from None
        signals.worker_shutting_down.connect(self.close, weak=False)
        # Not in `stop`, which may come before the pool has drained, while leases need renewing.
        signals.worker_shutdown.connect(lambda **_: app.service.stop(), weak=False)

    def start(self, worker: Any) -> None:
        # Celery forbids `result.get()` in a worker, but a tool's tasks run on other workers.
        _state._set_task_join_will_block(False)
        app.service.start()

    def close(self, *_: Any, **__: Any) -> None:
        app.service.drain()


app.steps["worker"].add(ServiceStep)
if settings.log_format == "json":  # Otherwise Celery sets up its own logging.
    signals.setup_logging.connect(lambda **_: log_to_stderr(settings), weak=False)
