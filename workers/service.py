"""The parts of a worker process that are not Celery: slots, heartbeat and background jobs."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from runner.common.errors import InputError, UnreachableError
from runner.common.masking import Secrets
from runner.common.processes import make_forks_terminable
from runner.common.settings import Settings
from runner.common.wording import listing
from runner.execution.calls.masked_output import mask_output
from runner.execution.calls.permits import Permits
from runner.execution.executor import Executor
from runner.execution.slots import Slots
from runner.execution.worker_resources import WorkerResources
from runner.runs.stores import Stores
from runner.state.claims import Claims
from runner.state.worker_registry import WorkerProfile, describe_changed, new_worker_id
from runner.tools import ToolRegistry, load_registry
from runner.tools.celery_app import share_celery_app
from runner.tools.event_loop import loops
from runner.tools.open_resources import resources as tool_resources
from workers.background_jobs import BackgroundJobs
from workers.heartbeat import Heartbeat
from workers.loaded_files import LoadedFiles
from workers.stall_ticker import StallTicker

OBJECTS_IN_A_SLOT = 120
RELOAD_PATIENCE = 30
"""Seconds after which tools that failed to load are tried again, though no file has changed."""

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
        reload: bool = False,
        replace: Callable[[], None] | None = None,
    ) -> None:
        """`replace` ends this process so that its supervisor, if it has one, starts a new one."""
        mask_output(secrets := Secrets())
        self._settings, self._replace, self._has_too_many_stuck = settings, replace, False
        self._files, self._reloads, self._checking = LoadedFiles(settings), reload, threading.Lock()
        tools = self._load_tools(is_patient=reload and is_supervised)
        share_celery_app()
        self.id = id or new_worker_id()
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
            self.id, self._profile, self._stores, claims, permits, self._check_itself
        )
        self._ticker = StallTicker(self.id, resources.threads.clock, settings)
        self._jobs = BackgroundJobs(self._stores, tools, secrets, temporary, is_supervised)
        self._tracer = self._stores.tracer
        self.slots = Slots(
            self.id,
            len(queues),
            claims,
            Executor(resources, self._remark_on_failure),
            self._heartbeat.beat_in,
            self._tracer,
            before_claim=self._check_files if reload else None,
            count=slots,
        )

    def start(self) -> None:
        make_forks_terminable()
        # Collecting garbage while the slots fill would only go through what they hold.
        gc.set_threshold(max(gc.get_threshold()[0], OBJECTS_IN_A_SLOT * self._profile.slots))
        if self._replace:  # The pools in the tools' modules belong to the loop that is blocked.
            loops.on_abandon = self._replace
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
        tool_resources.close()
        if self._tracer:
            self._tracer.flush()
        logger.info("worker %s has stopped", self.id)

    def _load_tools(self, is_patient: bool) -> ToolRegistry:
        try:
            return load_registry(self._settings)
        except InputError as error:
            if not is_patient:
                raise
            logger.error("%s\nSteps wait until that is fixed.", error)
        deadline = time.monotonic() + RELOAD_PATIENCE
        while not self._files.changed() and time.monotonic() < deadline:
            time.sleep(0.1)
        raise SystemExit

    def _check_itself(self) -> None:
        self._check_stuck_threads()
        self._check_files()

    def _check_files(self) -> None:
        with self._checking:
            if (changed := self._files.changed()) == self._profile.changed_files:
                return
            self._profile = self._profile.model_copy(update={"changed_files": changed})
            self._heartbeat.publish(self._profile)
            if not changed or self.slots.draining:
                return
            if self._reloads and self._replace:
                logger.info("%s changed; reloading", listing(changed))
                self._replace()
            else:
                logger.warning("%s", describe_changed(changed))

    def _remark_on_failure(self) -> str | None:
        changed = self._files.changed()
        return describe_changed(changed, is_leaving=self._reloads) if changed else None

    def _check_stuck_threads(self) -> None:
        stuck = len(self._resources.threads.abandoned)
        if self._has_too_many_stuck or stuck < self._settings.max_stuck_threads:
            return
        self._has_too_many_stuck = True
        remedy = "making way for a new process" if self._replace else "restart this worker"
        logger.warning("%d threads are stuck in abandoned calls; %s", stuck, remedy)
        if self._replace:
            self._replace()
