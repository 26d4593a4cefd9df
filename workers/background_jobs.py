"""A worker's background jobs: housekeeping, sending notices, and firing schedules and triggers.

Each has a thread of its own, because SQL and the receivers of notices may block.
"""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from runner.common.masking import Secrets
from runner.runs.stores import Stores
from runner.tools import ToolRegistry
from workers.checkpoint_job import CheckpointProcess
from workers.housekeeping import Housekeeping
from workers.periodic_thread import PeriodicThread
from workers.revoking_job import Revoking

if TYPE_CHECKING:
    from runner.notices.delivery import NoticeDelivery
    from runner.runs.preflight import Preflight
    from runner.scheduling.scheduler import Scheduler
    from runner.triggers.dispatcher import Dispatcher

WHILE_SENDING = 0.25
SQL_DELAY = 10
"""Seconds before a new worker loads SQLAlchemy unasked, which would slow its first steps."""


class BackgroundJobs:
    """A temporary worker fires nothing, and sends notices only once a run has caused one."""

    def __init__(
        self,
        stores: Stores,
        tools: ToolRegistry,
        secrets: Secrets,
        temporary: bool,
        is_supervised: bool,
    ) -> None:
        self._stores, self._tools, self._secrets = stores, tools, secrets
        self._temporary, self._has_notices = temporary, False
        self._is_supervised = is_supervised
        self._sql_from = time.monotonic() + SQL_DELAY
        self._housekeeping = Housekeeping(stores)
        self._notices = PeriodicThread("notifying", self._notify)
        self._all = [PeriodicThread("housekeeping", self._do_housekeeping), self._notices]
        self._revoking = Revoking(stores, tools)
        if self._revoking.tools:
            self._all.append(PeriodicThread("revoking", self._revoking.do_round))
        if not is_supervised:
            process = CheckpointProcess(stores, is_lazy=temporary)
            self._all.append(PeriodicThread("checkpointing", process.do_round))
        if not temporary:
            self._all.append(PeriodicThread("scheduling", self._schedule))
            self._all.append(PeriodicThread("triggering", self._dispatch))

    def start(self) -> None:
        for thread in self._all:
            thread.start()

    def stop(self) -> None:
        for thread in self._all:
            thread.stop()
        if not self._is_supervised:
            PeriodicThread("checkpointing", self._stores.checkpointer.save_all).do_once()
        if self._temporary:  # No other worker may come for a long time.
            self._notices.do_once()
            PeriodicThread("revoking", self._revoking.do_round).do_once()
        if "_delivery" in vars(self):
            self._delivery.close()

    def _do_housekeeping(self) -> float | None:
        return 0 if self._housekeeping.do_round() else None

    def _notify(self) -> float | None:
        self._stores.monitor.report_overdue()
        if self._temporary:
            self._has_notices = self._has_notices or bool(self._stores.monitor.notice_causes())
        if not (self._has_notices if self._temporary else self._is_time_for_sql()):
            return None
        if self._delivery.do_round():
            return 0
        return WHILE_SENDING if self._delivery.is_sending else None

    def _schedule(self) -> float | None:
        return self._scheduler.fire_due() if self._is_time_for_sql() else None

    def _dispatch(self) -> float | None:
        return self._dispatcher.do_round() if self._is_time_for_sql() else None

    def _is_time_for_sql(self) -> bool:
        return time.monotonic() >= self._sql_from or self._stores.monitor.is_sql_needed()

    @cached_property
    def _delivery(self) -> "NoticeDelivery":
        from runner.notices.delivery import NoticeDelivery

        return NoticeDelivery(self._stores, self._secrets)

    @cached_property
    def _scheduler(self) -> "Scheduler":
        from runner.scheduling.scheduler import Scheduler

        return Scheduler(self._stores, self._new_preflight())

    @cached_property
    def _dispatcher(self) -> "Dispatcher":
        from runner.triggers.dispatcher import Dispatcher

        return Dispatcher(self._stores, self._new_preflight(), self._secrets)

    def _new_preflight(self) -> "Preflight":
        from runner.runs.preflight import Preflight
        from runner.runs.tool_catalog import ToolCatalog

        return Preflight(self._stores, ToolCatalog(self._stores, self._tools))
