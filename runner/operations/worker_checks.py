"""The checks that `briefrun worker` makes before it starts any process."""

from collections.abc import Sequence

from runner.blobs.places import open_place
from runner.common.errors import InputError
from runner.common.extras import require_extra
from runner.common.settings import Settings
from runner.runs.stores import Stores
from runner.tools import load_registry
from runner.workflow import check_queue_name


def check_worker_can_start(tools: str | None, queues: Sequence[str]) -> Settings:
    """Raise once what each worker process would fail on. Returns the settings for the worker."""
    for queue in queues:
        try:
            check_queue_name(queue)
        except ValueError as error:
            raise InputError(f"--queues: a queue's name {error}") from None
    settings = Settings.load(tools=tools)
    if settings.tracing:
        require_extra("otel", "BRIEFRUN_TRACING")
    open_place(settings)
    load_registry(settings).close()
    stores = Stores(settings)
    try:
        stores.recovery.check()
    finally:
        stores.close()
    return settings
