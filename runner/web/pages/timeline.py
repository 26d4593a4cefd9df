"""Laying out attempts along time, with a band for each worker."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from runner.state.run_views import AttemptState, ItemState, StepState

MOST_ATTEMPTS = 300
NARROWEST = 0.8
LONGEST_PAUSE = 0.12
"""The longest that a pause is drawn, as a share of the working time, so bars stay visible."""


@dataclass(frozen=True)
class Bar:
    """`left` and `width` are percentages."""

    step: str
    attempt: AttemptState
    seconds: float
    left: float
    width: float


@dataclass(frozen=True)
class Timeline:
    began: datetime
    ended: datetime
    bands: dict[str, list[list[Bar]]]
    """Each worker's rows. The bars of a row do not overlap."""
    cuts: list[tuple[float, float]]
    """The position and real seconds of each pause that is drawn shortened."""
    is_whole: bool


def draw_timeline(steps: Sequence[StepState]) -> Timeline | None:
    found = [*_work_of(steps)]
    made = [(work.id, attempt) for work in filter(None, found) for attempt in work.attempts]
    if not made:
        return None
    shown, now = (
        sorted(made, key=lambda pair: pair[1].started_at)[-MOST_ATTEMPTS:],
        datetime.now(UTC),
    )
    spans = [(one.started_at, max(one.finished_at or now, one.started_at)) for _, one in shown]
    scale = _Scale([(start.timestamp(), end.timestamp()) for start, end in spans])
    bands: dict[str, list[list[Bar]]] = defaultdict(list)
    for (step, attempt), (start, end) in zip(shown, spans, strict=True):
        left, right = scale.place(start.timestamp()), scale.place(end.timestamp())
        bar = Bar(step, attempt, (end - start).total_seconds(), left, max(right - left, NARROWEST))
        rows = bands[attempt.worker]
        if free := [row for row in rows if row[-1].left + row[-1].width <= left + 0.01]:
            free[0].append(bar)
        else:
            rows.append([bar])
    is_whole = None not in found and len(shown) == len(made)
    return Timeline(spans[0][0], max(end for _, end in spans), bands, scale.cuts, is_whole)


def _work_of(steps: Iterable[StepState]) -> Iterator[StepState | ItemState | None]:
    """A list stands for its items, and a block's item for its steps. `None` is for those unread."""
    for step in steps:
        items = [one for one in step.subtasks if isinstance(one, ItemState)]
        if not items:
            yield step
        for item in items:
            inner = [one for one in item.subtasks if isinstance(one, StepState)]
            yield from _work_of(inner) if inner else [item]
        if step.items and len(items) < step.items.total:
            yield None


class _Scale:
    def __init__(self, spans: list[tuple[float, float]]) -> None:
        """`spans` are in order of their starts."""
        busy = [list(spans[0])]
        for start, end in spans:
            if start > busy[-1][1]:
                busy.append([start, end])
            busy[-1][1] = max(busy[-1][1], end)
        longest = max(LONGEST_PAUSE * sum(end - start for start, end in busy), 0.005)
        self._starts, self._offsets = [start for start, _ in busy], [0.0]
        cuts = []
        for (start, end), following in zip(busy, self._starts[1:], strict=False):
            pause = following - end
            self._offsets.append(self._offsets[-1] + end - start + min(pause, longest))
            cuts += [(self._offsets[-1] - longest / 2, pause)] if pause > longest else []
        self._unit = (100 - NARROWEST) / max(self._offsets[-1] + busy[-1][1] - busy[-1][0], 0.001)
        self.cuts = [(round(offset * self._unit, 2), pause) for offset, pause in cuts]

    def place(self, time: float) -> float:
        stretch = bisect_right(self._starts, time) - 1
        return round((self._offsets[stretch] + time - self._starts[stretch]) * self._unit, 2)
