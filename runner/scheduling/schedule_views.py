"""Schedules and ticks as people and programs see them. Times are in the schedule's zone."""

from datetime import datetime
from typing import Any

from pydantic import Field

from runner.state.run_views import View


class Tick(View):
    at: datetime
    kind: str
    """`cron`, `backfill` or `trigger`."""
    outcome: str
    """Its run's status; or `skipped`, `queued`, or `pruned` if its run is gone."""
    run: str | None = None
    earlier_runs: list[str] = Field(default_factory=list)
    """The runs that it had before a backfill ran it anew, oldest first."""
    reason: str | None = None
    since: datetime | None = None
    """If set, this tick also stands for all ticks since that time, which were too many to record.
    """


class Schedule(View):
    name: str
    workflow: str
    cron: str
    tz: str
    words: str
    input: Any
    overlap: str
    catch_up: str
    deadline: float | None
    notify: list[dict[str, Any]]
    paused: bool
    next: list[datetime]
    """Its next three ticks, unless it is paused."""
    last: Tick | None
    """The latest tick that ran."""
    recent: list[Tick]
    """Newest first."""
    warnings: list[str]
