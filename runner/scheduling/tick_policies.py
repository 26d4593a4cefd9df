"""Which ticks run, wait or are skipped. These rules do no I/O."""

from collections.abc import Sequence

from runner.records.tables import TickRow
from runner.scheduling.spec import ScheduleSpec
from runner.state.snapshot import Header

MOST_RECORDED = 1000
"""The most ticks recorded after a downtime. The first one stands for all earlier ones."""
MOST_QUEUED = 100
_LATE_AFTER = 1000


def ticks_between(name: str, spec: ScheduleSpec, first: int, last: int) -> list[TickRow]:
    ticks = [TickRow(schedule=name, at=at) for at in spec.times.latest(first, last, MOST_RECORDED)]
    if len(ticks) == MOST_RECORDED and ticks[0].at > first:
        ticks[0].since = first
    return ticks


def skip(ticks: Sequence[TickRow], reason: str) -> None:
    for tick in ticks:
        tick.state, tick.reason = "skipped", reason


def catch_up(spec: ScheduleSpec, ticks: list[TickRow], watched_since: int) -> None:
    """Apply the catch-up policy to the ticks that came due while no worker was running."""
    late = [tick for tick in ticks if tick.at < watched_since - _LATE_AFTER]
    kept = {"all": MOST_QUEUED, "latest": int(len(late) == len(ticks)), "none": 0}[spec.catch_up]
    skip(late[: max(len(late) - kept, 0)], "missed")
    if spec.catch_up == "all" and late:
        # They would otherwise overlap one another, and so be skipped after all.
        for tick in (tick for tick in ticks if tick.state == "due"):
            tick.state = "queued"


def admit(
    spec: ScheduleSpec, regular: list[TickRow], backfill: list[TickRow], busy: Sequence[Header]
) -> list[TickRow]:
    """Apply the overlap policy: return the ticks to start now, and queue or skip the others."""
    if regular and spec.overlap == "allow":
        return regular
    if regular and not busy:
        return regular[:1]  # The rest are decided once its run exists.
    queued = sum(tick.state == "queued" for tick in regular)
    for tick in (tick for tick in regular if tick.state == "due"):
        # A running backfill does not make a regular tick skip. The tick is queued and goes next.
        if spec.overlap == "skip" and (queued or not all(run.backfill for run in busy)):
            skip([tick], "overlap")
        elif queued >= MOST_QUEUED:
            skip([tick], "queue_full")
        else:
            tick.state, queued = "queued", queued + 1
    if (
        queued
        or not backfill
        or (spec.overlap != "allow" and not all(run.backfill for run in busy))
    ):
        return []
    room = (backfill[0].concurrency or 1) - sum(run.backfill for run in busy)
    return backfill[: max(room, 0)]
