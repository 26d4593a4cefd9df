"""Which ticks run, wait or are skipped. These rules do no I/O."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from runner.records.tables import TickRow
from runner.scheduling.spec import ScheduleSpec
from runner.state.snapshot import Header

MOST_RECORDED = 1000
"""The most ticks recorded after a downtime. The first one stands for all earlier ones."""
MOST_QUEUED = 100
MOST_AT_ONCE = 1000
"""The highest concurrency of a backfill, and that of retries where runs may overlap."""
_LATE_AFTER = 1000


class Busy(NamedTuple):
    """How many unfinished runs a schedule has of each kind."""

    regular: int = 0
    backfilled: int = 0
    repeated: int = 0
    """They were retried from its backlog, or made anew."""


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


def busy_with(runs: Sequence[Header], ticks: Mapping[int, TickRow]) -> Busy:
    """Count a schedule's unfinished runs. `ticks` has the tick of each."""
    repeats = {at for at, tick in ticks.items() if tick.is_repeat}
    others = [run for run in runs if run.tick not in repeats]
    backfilled = sum(run.backfill for run in others)
    return Busy(len(others) - backfilled, backfilled, len(runs) - len(others))


def admit(
    spec: ScheduleSpec, regular: list[TickRow], backlog: list[TickRow], busy: Busy
) -> list[TickRow]:
    """Apply the overlap policy: return the ticks to start now, and queue or skip the others.

    `backlog` has the ticks that wait for a backfill or a retry.
    """
    if regular and spec.overlap == "allow":
        return regular
    if regular and not any(busy):
        return regular[:1]  # The rest are decided once its run exists.
    queued = sum(tick.state == "queued" for tick in regular)
    for tick in (tick for tick in regular if tick.state == "due"):
        # A run of the backlog does not make a regular tick skip. The tick is queued and goes next.
        if spec.overlap == "skip" and (queued or busy.regular):
            skip([tick], "overlap")
        elif queued >= MOST_QUEUED:
            skip([tick], "queue_full")
        else:
            tick.state, queued = "queued", queued + 1
    return [] if queued else list(_next_of_backlog(spec, backlog, busy))


def _next_of_backlog(spec: ScheduleSpec, backlog: list[TickRow], busy: Busy) -> Iterator[TickRow]:
    """Unless runs may overlap, a tick that has had a run before goes entirely alone."""
    may_overlap = spec.overlap == "allow"
    if not may_overlap and (busy.regular or busy.repeated):
        return
    for going, tick in enumerate(backlog, busy.backfilled + busy.repeated):
        goes_alone = tick.is_repeat and not may_overlap
        if going >= (1 if goes_alone else tick.concurrency or 1):
            return
        yield tick
        if goes_alone:
            return
