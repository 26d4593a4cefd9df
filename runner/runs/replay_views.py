"""What a replay has found, as people and programs see it."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, Self

from runner.common.wording import counted, shorten
from runner.state.run_views import View
from runner.state.snapshot import RunStatus

ASSUMPTION = "A call that is new, changed or unknown is taken to succeed."


class Difference(View):
    """A place at which two values differ. A long value is cut short, and given as text."""

    place: str
    """Such as `json.rows[3].amount`. It is empty for the whole value."""
    kind: Literal["added", "removed", "changed"]
    before: Any = None
    after: Any = None

    def __str__(self) -> str:
        before, after = (
            shorten(json.dumps(one, ensure_ascii=False), 200) for one in (self.before, self.after)
        )
        values = {"added": after, "removed": f"{before} -> (none)"}.get(self.kind)
        return f"{self.place}: " * bool(self.place) + (values or f"{before} -> {after}")


class CallChange(View):
    """A call that differs. Questions, waits for events and agent steps count as calls too."""

    kind: Literal["added", "removed", "changed"]
    step: str
    tool: str
    differences: list[Difference]
    """In its arguments. At most ten are listed."""


class Unknown(View):
    """Something that the past run's results cannot tell."""

    step: str | None
    reason: str

    def __str__(self) -> str:
        return f"{self.step}: {self.reason}" if self.step else self.reason


class Replay(View):
    """How a version would have done in place of a past run."""

    run: str
    workflow: str
    scheduled_for: datetime
    past_version: int
    version: int
    past_status: RunStatus
    status: RunStatus
    """How the version would have ended, if its new and changed calls had succeeded."""
    error: str | None
    same: int
    """How many calls are as they were."""
    changed: int
    """How many are added, removed or changed."""
    changes: list[CallChange]
    """The first 200 of those."""
    unknown: list[Unknown]
    output: list[Difference]
    """Where the run's output differs, if it is known."""

    @property
    def is_same(self) -> bool:
        """Whether it is known that nothing would have differed."""
        return not (self.changed or self.unknown or self.output or self.status != self.past_status)

    def lines(self, most: int | None = None) -> Iterator[str]:
        """All that differs, in words, with at most so many calls."""
        for change in self.changes[:most]:
            yield f"{change.kind}: {change.step} ({change.tool})"
            yield from (f"    {one}" for one in change.differences)
        if (rest := self.changed - len(self.changes[:most])) > 0:
            yield f"and {counted(rest, 'more call')}"
        yield from (f"unknown: {one}" for one in self.unknown)
        yield from (f"output: {one}" for one in self.output)
        if self.status != self.past_status or (self.error and self.changed):
            yield f"It would have ended as {self.status}" + (
                f": {self.error}" if self.error else "."
            )


class RecentReplays(View):
    """A version, replayed against the latest successful runs of its workflow."""

    summary: str
    """Such as "On the last 7 successful runs, this would have changed 2 calls."."""
    replays: list[Replay]
    left_out: list[str]
    """Why some runs, or all of them, could not be replayed."""

    @classmethod
    def of(cls, replays: list[Replay], left_out: list[str]) -> Self:
        return cls(summary=_summary(replays, bool(left_out)), replays=replays, left_out=left_out)


def _summary(found: list[Replay], is_partial: bool) -> str:
    if not found:
        return "No past run could be replayed."
    runs = (
        "the last successful run" if len(found) == 1 else f"the last {len(found)} successful runs"
    )
    runs = f"{len(found)} of the last successful runs" if is_partial else runs
    changed = sum(one.changed for one in found)
    text = (
        f"On {runs}, this would have changed {counted(changed, 'call') if changed else 'no call'}"
    )
    if steps := {unknown.step for one in found for unknown in one.unknown}:
        text += f", and {counted(len(steps), 'step')} cannot be foreseen"
    if ended := sum(one.status != "done" for one in found):
        text += f". {counted(ended, 'run')} would not have succeeded"
    if outputs := sum(bool(one.output) for one in found):
        text += f". The output of {counted(outputs, 'run')} would have differed"
    return f"{text}."
