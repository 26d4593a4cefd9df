"""Laying out the chart of runs, which the macro `run_chart` draws.

Places are percentages of a plot, so that it fits any width and its text keeps its size.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from fastapi import Request

from runner.client.client import Client
from runner.operations.run_trend import Interval, Trend
from runner.web.pages.rendering import url

RANGES = {"24h": "Day", "7d": "Week", "30d": "30 days"}
OUTCOMES = ("failed", "cancelled", "done", "unfinished")
"""From the bottom up. Failures stand on the axis, where they are easiest to compare."""
LOWEST_BAR = 3
"""One failure among thousands of runs must still show."""
_DURATIONS = [
    (count * seconds, f"{count}{unit}")
    for unit, seconds, counts in (
        ("ms", 0.001, (1, 2, 5, 10, 20, 50, 100, 200, 500)),
        ("s", 1, (1, 2, 5, 10, 20, 30)),
        ("m", 60, (1, 2, 5, 10, 20, 30)),
        ("h", 3600, (1, 2, 3, 6, 12)),
        ("d", 86_400, (1, 2, 5, 10, 20, 50)),
    )
    for count in counts
]
_DECADES = ("1ms", "10ms", "100ms", "1s", "10s", "1m", "10m", "1h", "6h", "1d", "10d", "50d")

Axis = list[tuple[float, str]]
"""The distance of each line from the top, and its label."""


@dataclass(frozen=True)
class Bar:
    outcome: str
    count: int
    top: float
    height: float
    link: str


@dataclass(frozen=True)
class Column:
    interval: Interval
    name: str
    label: str
    """For the axis, which has room for only some."""
    link: str
    middle: float
    bars: list[Bar]
    median: float | None
    slowest: float | None


@dataclass(frozen=True)
class Chart:
    trend: Trend
    ranges: list[tuple[str, str, bool]]
    """The name and the address of each, and whether it is on show."""
    columns: list[Column]
    counts: Axis
    durations: Axis
    is_logarithmic: bool

    @property
    def totals(self) -> dict[str, int]:
        intervals = self.trend.intervals
        return {outcome: sum(getattr(one, outcome) for one in intervals) for outcome in OUTCOMES}

    @property
    def median_line(self) -> list[tuple[Column, Column]]:
        return list(pairwise(one for one in self.columns if one.median is not None))


def chart_of(
    request: Request, client: Client, workflow: str | None = None, usual: str = "7d"
) -> Chart:
    """For one workflow, or for all. The page's parameter `range` chooses the period."""
    trend = client.trend(workflow, request.query_params.get("range") or usual)
    intervals, is_hourly = trend.intervals, trend.period == "24h"
    most, counts = _count_axis(max(one.runs for one in intervals))
    times = [time for one in intervals for time in (one.median, one.slowest) if time is not None]
    is_logarithmic = bool(times) and max(times) > 30 * max(min(times), 0.001)
    place, durations = (_logarithmic_axis if is_logarithmic else _linear_axis)(times or [0])
    every = {"24h": 6, "7d": 2, "30d": 7}[trend.period]
    columns = [
        Column(
            interval=one,
            name=f"{one.since:%a %d %b %H:%M}" if is_hourly else f"{one.since:%a %d %b}",
            label="" if (len(intervals) - 1 - n) % every else _label(one, is_hourly),
            link=_link(trend, one),
            middle=round(100 * (n + 0.5) / len(intervals), 2),
            bars=_bars(trend, one, most),
            median=None if one.median is None else place(one.median),
            slowest=None if one.slowest is None else place(one.slowest),
        )
        for n, one in enumerate(intervals)
    ]
    ranges = [
        (name, f"?{request.url.include_query_params(range=period).query}", period == trend.period)
        for period, name in RANGES.items()
    ]
    return Chart(trend, ranges, columns, counts, durations, is_logarithmic)


def _label(interval: Interval, is_hourly: bool) -> str:
    return f"{interval.since:%H:%M}" if is_hourly else f"{interval.since.day} {interval.since:%b}"


def _link(trend: Trend, interval: Interval, status: str = "") -> str:
    since, until = (f"{at:%Y-%m-%dT%H:%M}Z" for at in (interval.since, interval.until))
    return url("runs", workflow=trend.workflow, status=status, since=since, until=until)


def _bars(trend: Trend, interval: Interval, most: int) -> list[Bar]:
    counts = {outcome: count for outcome in OUTCOMES if (count := getattr(interval, outcome))}
    heights = {outcome: max(100 * count / most, LOWEST_BAR) for outcome, count in counts.items()}
    if counts:  # The largest makes up for those that were raised, so that the whole is true.
        largest = max(counts, key=lambda outcome: counts[outcome])
        excess = sum(heights.values()) - 100 * interval.runs / most
        heights[largest] = max(heights[largest] - excess, LOWEST_BAR)
    bars, top = [], 100.0
    for outcome, height in heights.items():
        top -= height
        link = _link(trend, interval, "" if outcome == "unfinished" else outcome)
        bars.append(Bar(outcome, counts[outcome], round(top, 2), round(height, 2), link))
    return bars


def _count_axis(highest: int) -> tuple[int, Axis]:
    steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    step = next(one for one in steps if 4 * one >= highest)
    most = step * max(math.ceil(highest / step), 1)
    return most, [(100 - 100 * count / most, f"{count:,}") for count in range(0, most + 1, step)]


def _linear_axis(times: list[float]) -> tuple[Callable[[float], float], Axis]:
    step, label = next((one for one in _DURATIONS if 3 * one[0] >= max(times)), _DURATIONS[-1])
    lines, unit = max(math.ceil(max(times) / step), 1), label.lstrip("0123456789")
    each = int(label.removesuffix(unit))

    def place(seconds: float) -> float:
        return round(100 - 100 * seconds / (lines * step), 2)

    return place, [(place(n * step), f"{n * each}{unit}" if n else "0") for n in range(lines + 1)]


def _logarithmic_axis(times: list[float]) -> tuple[Callable[[float], float], Axis]:
    marks = [one for one in _DURATIONS if one[1] in _DECADES]
    low = max((time for time, _ in marks if time <= min(times)), default=marks[0][0])
    high = min((time for time, _ in marks if time >= max(times)), default=max(times))

    def place(seconds: float) -> float:
        return round(100 - 100 * math.log(max(seconds, low) / low) / math.log(high / low), 2)

    within = [(place(time), label) for time, label in marks if low <= time <= high]
    return place, within[::-1][:: 1 + len(within) // 7]
