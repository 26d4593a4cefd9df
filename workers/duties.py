"""What a worker does beside its steps. Each has a thread, as SQL and receivers may block."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from runner.engine.stores import Stores
from runner.engine.upkeep import Upkeep
from runner.masking import Secrets
from runner.tools import ToolRegistry
from workers.duty import Duty

if TYPE_CHECKING:
    from runner.notices.courier import Courier
    from runner.scheduling.scheduler import Scheduler

WHILE_SENDING = 0.25
SQL_DELAY = 10
"""Loading SQLAlchemy would slow a new worker's first steps. So it waits, unless it is needed."""


class Duties:
    """A temporary worker fires no schedules, and sends notices only once a run has given news."""

    def __init__(
        self, stores: Stores, tools: ToolRegistry, secrets: Secrets, temporary: bool
    ) -> None:
        self._stores, self._tools, self._secrets = stores, tools, secrets
        self._temporary, self._has_news = temporary, False
        self._sql_from = time.monotonic() + SQL_DELAY
        self._upkeep = Upkeep(stores)
        self._notices = Duty("notifying", self._notify)
        self._all = [Duty("upkeep", self._keep_up), self._notices]
        if not temporary:
            self._all.append(Duty("scheduling", self._schedule))

    def start(self) -> None:
        for duty in self._all:
            duty.start()

    def stop(self) -> None:
        for duty in self._all:
            duty.stop()
        if self._temporary:  # No other worker may come for a long time.
            self._notices.do_once()
        if "_courier" in vars(self):
            self._courier.close()

    def _keep_up(self) -> float | None:
        return 0 if self._upkeep.do_round() else None

    def _notify(self) -> float | None:
        self._stores.watch.note_overdue()
        if self._temporary:
            self._has_news = self._has_news or bool(self._stores.watch.news())
        if not (self._has_news if self._temporary else self._is_time_for_sql()):
            return None
        if self._courier.do_round():
            return 0
        return WHILE_SENDING if self._courier.is_sending else None

    def _schedule(self) -> float | None:
        return self._scheduler.fire_due() if self._is_time_for_sql() else None

    def _is_time_for_sql(self) -> bool:
        return time.monotonic() >= self._sql_from or self._stores.watch.is_announced()

    @cached_property
    def _courier(self) -> "Courier":
        from runner.notices.courier import Courier

        return Courier(self._stores, self._secrets)

    @cached_property
    def _scheduler(self) -> "Scheduler":
        from runner.intake import Intake
        from runner.scheduling.scheduler import Scheduler

        return Scheduler(self._stores, Intake(self._stores, self._tools))
