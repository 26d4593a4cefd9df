"""Schedules and ticks as people and programs see them. Times are in the schedule's zone."""

from datetime import datetime
from typing import Any, Literal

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
    error: str | None = None
    """Why its run has failed."""
    since: datetime | None = None
    """If set, this tick also stands for all ticks since that time, which were too many to record.
    """


class CronTimes(View):
    words: str
    next: list[datetime]


class ScheduleDay(View):
    day: datetime
    """Its beginning."""
    counts: dict[str, int]
    """Its ticks by outcome. Those that fell in a pause count as `paused`."""
    worst: str | None
    run: str | None
    """The run of the latest tick with the worst outcome."""
    is_partial: bool
    """It may have had more ticks than are counted."""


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
    definition: str
    """A digest of all its settings, which a guard can expect without holding their addresses."""
    paused: bool
    declared_by: Literal["workflow", "apply"] | None
    """Whether its workflow's current version states it, or a `schedules.yaml` does."""
    triggered_at: datetime | None
    """When a run was last started by hand."""
    next: list[datetime]
    """Its next three ticks, unless it is paused."""
    last: Tick | None
    """The latest tick that ran."""
    recent: list[Tick]
    """Newest first."""
    warnings: list[str]
