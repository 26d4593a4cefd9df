"""Reading a schedule's past ticks, one by one or by day."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta

from runner.records.schedule_store import ScheduleTables
from runner.records.tables import ScheduleRow, TickRow
from runner.runs.history import History
from runner.scheduling import tick_policies
from runner.scheduling.schedule_views import ScheduleDay
from runner.scheduling.spec import ScheduleSpec

READ_PER_DAY = 25
_WORST_FIRST = (
    *("failed", "cancelled", "waiting", "skipped"),
    *("running", "pending", "queued", "paused", "done", "pruned"),
)


def latest(
    tables: ScheduleTables, row: ScheduleRow, now: int, most: int, before: int | None = None
) -> list[TickRow]:
    """Newest first. The ticks of a pause are among them, though only its end records them."""
    last = now if before is None else min(now, before - 1)
    ticks = {tick.at: tick for tick in _in_present_pause(row, last, most)}
    ticks |= {tick.at: tick for tick in tables.latest(row.name, most, before=before)}
    return [ticks[at] for at in sorted(ticks, reverse=True)[:most]]


def outcome_of(tick: TickRow, statuses: Mapping[str, str]) -> str:
    if tick.state == "started":
        return statuses.get(tick.run or "", "pruned")
    return "skipped" if tick.state == "skipped" else "queued"


def by_day(
    tables: ScheduleTables, history: History, row: ScheduleRow, now: int, count: int
) -> list[ScheduleDay]:
    """The last days, oldest first. Of a frequent schedule, only the latest ticks are counted."""
    times = ScheduleSpec.from_json(row.spec).times
    days = [times.local(now).date() - timedelta(days=back) for back in reversed(range(count))]
    ticks = latest(tables, row, now, READ_PER_DAY * count)
    unread = times.local(ticks[-1].at).date() if len(ticks) == READ_PER_DAY * count else date.min
    if unread >= days[0]:  # A pause shows on its days even so.
        paused = tables.paused_between(row.name, times.read_time(days[0]), ticks[-1].at - 1)
        ticks += [*paused, *_in_present_pause(row, ticks[-1].at - 1, 1, is_whole=True)]
    statuses = history.statuses([tick.run for tick in ticks if tick.run])
    found: dict[date, list[tuple[str, str | None]]] = defaultdict(list)
    partial = {day for day in days if day <= unread}

    def days_of_gap(since: int, until: int) -> Iterator[date]:
        for day in days:
            first, last = times.read_time(day), times.read_time(day, is_end=True)
            if any(times.between(max(first, since), min(last, until))):
                yield day

    for tick in ticks:
        outcome = "paused" if tick.reason == "paused" else outcome_of(tick, statuses)
        covered = [*days_of_gap(tick.since, tick.at)] if tick.since else []
        partial.update(covered)
        for day in {*covered, times.local(tick.at).date()}:
            found[day].append((outcome, None if outcome == "pruned" else tick.run))
    return [_day(times.local(times.read_time(day)), found[day], day in partial) for day in days]


def _day(day: datetime, ticks: Sequence[tuple[str, str | None]], is_partial: bool) -> ScheduleDay:
    worst, run = min(ticks, key=lambda tick: _WORST_FIRST.index(tick[0]), default=(None, None))
    counts = Counter(outcome for outcome, _ in ticks)
    return ScheduleDay(day=day, counts=counts, worst=worst, run=run, is_partial=is_partial)


def _in_present_pause(
    row: ScheduleRow, last: int, most: int, *, is_whole: bool = False
) -> list[TickRow]:
    """With `is_whole`, the first of them stands for all the earlier ones."""
    if not row.paused or row.next_at is None:
        return []
    times = ScheduleSpec.from_json(row.spec).times.latest(row.next_at, last, most)
    ticks = [TickRow(schedule=row.name, at=at) for at in times]
    tick_policies.skip(ticks, "paused")
    if is_whole and ticks:
        ticks[0].since = row.next_at
    return ticks
