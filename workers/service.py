"""The parts of a worker process that are not Celery: slots, heartbeat and background jobs."""

import logging
from collections.abc import Callable
from contextlib import suppress

from runner.common.errors import UnreachableError
from runner.common.masking import Secrets
from runner.common.processes import make_forks_terminable
from runner.common.settings import Settings
from runner.execution.calls.masked_output import mask_output
from runner.execution.calls.permits import Permits
from runner.execution.executor import Executor
from runner.execution.slots import Slots
from runner.execution.worker_resources import WorkerResources
from runner.runs.stores import Stores
from runner.state.claims import Claims
from runner.state.worker_registry import WorkerProfile, new_worker_id
from runner.tools import load_registry
from runner.tools.celery_app import share_celery_app
from workers.background_jobs import BackgroundJobs
from workers.heartbeat import Heartbeat
from workers.stall_ticker import StallTicker

logger = logging.getLogger("briefrun.worker")


class Service:
    def __init__(
        self,
        settings: Settings,
        *,
        queues: list[str],
        slots: int,
        id: str | None = None,
        temporary: bool = False,
        is_supervised: bool = False,
        replace: Callable[[], None] | None = None,
    ) -> None:
        """`replace` ends this process so that its supervisor, if it has one, starts a new one."""
        mask_output(secrets := Secrets())
        tools = load_registry(settings)
        share_celery_app()
        self.id = id or new_worker_id()
        self._settings, self._replace, self._has_too_many_stuck = settings, replace, False
        self._stores = Stores(settings)
        if not (temporary or is_supervised):  # `briefrun worker` has checked.
            with suppress(UnreachableError):
                self._stores.recovery.check()
        claims = Claims(self._stores.server, settings, tools.specs().values())
        permits = Permits(claims)
        self._resources = resources = WorkerResources(
            tools, self._stores, permits, secrets, temporary
        )
        self._profile = WorkerProfile(
            queues=queues,
            slots=slots,
            temporary=temporary,
            tools=[*tools.specs().values()],
            model=resources.model.name if resources.model else None,
        )
        self._heartbeat = Heartbeat(
            self.id, self._profile, self._stores, claims, permits, self._check_stuck_threads
        )
        self._ticker = StallTicker(self.id, resources.threads.clock, settings)
        self._jobs = BackgroundJobs(self._stores, tools, secrets, temporary, is_supervised)
        self._tracer = self._stores.tracer
        self.slots = Slots(
            self.id, len(queues), claims, Executor(resources), self._heartbeat.beat_in, self._tracer
        )

    def start(self) -> None:
        make_forks_terminable()
        self._ticker.start()
        self._heartbeat.start(self.slots)
        self._jobs.start()
        profile = self._profile
        logger.info(
            "worker %s is ready: process %d, %d slots, %d tools, queues %s",
            *(self.id, profile.pid, profile.slots, len(profile.tools), ",".join(profile.queues)),
        )

    def drain(self) -> None:
        """Finish the steps in progress, and take no more. Safe in a signal handler."""
        self.slots.draining = True

    def stop(self) -> None:
        self._heartbeat.stop()
        self._ticker.stop()
        with suppress(UnreachableError):  # The other workers will notice the silence.
            self._stores.claims.retire(self.id)
        self._jobs.stop()
        if self._tracer:
            self._tracer.flush()
        logger.info("worker %s has stopped", self.id)

    def _check_stuck_threads(self) -> None:
        stuck = len(self._resources.threads.abandoned)
        if self._has_too_many_stuck or stuck < self._settings.max_stuck_threads:
            return
        self._has_too_many_stuck = True
        remedy = "making way for a new process" if self._replace else "restart this worker"
        logger.warning("%d threads are stuck in abandoned calls; %s", stuck, remedy)
        if self._replace:
            self._replace()
