"""What differs between two workflows, by step and by field."""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from runner.workflow.document import Workflow
from runner.workflow.step import comparable

_UNITS = (r"[^\n.,]+[\n.,]?|.", r"\w+ ?|.")
"""Clauses, and words."""
_MOST_PAIRS = 100_000
"""Of equal units. Matching slows with their number, so beyond it all of a stretch is marked."""


class Change(BaseModel):
    """One difference. A moved step has its positions, from 1, as `before` and `after`.

    A step within a block is named with it, as in `each.pay`.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: Literal["added", "removed", "changed", "moved"]
    step: str | None = None
    field: str | None = None
    before: Any = None
    after: Any = None

    def __str__(self) -> str:
        subject = ": ".join(filter(None, [self.step and f'step "{self.step}"', self.field]))
        before, after = (json.dumps(side, ensure_ascii=False) for side in (self.before, self.after))
        return {
            "added": f"+ {subject}: {after}",
            "removed": f"- {subject}: {before}",
            "changed": f"~ {subject}: {before} -> {after}",
            "moved": f"~ {subject}: moved from position {before} to {after}",
        }[self.kind]


def diff(old: Workflow, new: Workflow) -> list[Change]:
    """The changes that turn `old` into `new`; none exactly when their digests are equal."""
    return list(_changes(None, old.to_document(), new.to_document()))


def _changes(name: str | None, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    """Those of a workflow or a step, and of the steps within it."""
    if not ("steps" in old and "steps" in new):
        yield from field_changes(name, old, new)
        return
    yield from field_changes(name, old | {"steps": []}, new | {"steps": []})
    prefix = f"{name}." if name else ""
    old_steps, new_steps = (
        {prefix + step["id"]: step for step in side["steps"]} for side in (old, new)
    )
    yield from _step_changes(old_steps, new_steps)


def _step_changes(old_steps: dict[str, Any], new_steps: dict[str, Any]) -> Iterator[Change]:
    positions = {name: position for position, name in enumerate(old_steps, 1)}
    unmoved = _longest_rising([positions[name] for name in new_steps if name in positions])

    for name, step in old_steps.items():
        if name not in new_steps:
            yield Change(kind="removed", step=name, before=step)
    for position, (name, step) in enumerate(new_steps.items(), 1):
        if name not in old_steps:
            yield Change(kind="added", step=name, after=step)
            continue
        if positions[name] not in unmoved:
            yield Change(kind="moved", step=name, before=positions[name], after=position)
        yield from _changes(name, old_steps[name], step)


def field_changes(step: str | None, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    before, after = comparable(old), comparable(new)
    for field in old | new:
        if field not in old:
            yield Change(kind="added", step=step, field=field, after=new[field])
        elif field not in new:
            yield Change(kind="removed", step=step, field=field, before=old[field])
        # Compared as JSON, because to Python 1, 1.0 and true are all equal.
        elif json.dumps(before[field], sort_keys=True) != json.dumps(after[field], sort_keys=True):
            yield Change(
                kind="changed", step=step, field=field, before=old[field], after=new[field]
            )


def _longest_rising(numbers: list[int]) -> set[int]:
    """The longest increasing subsequence, which is the most steps that kept their order."""
    ends: list[int] = []
    previous = {}
    for number in numbers:
        length = bisect_left(ends, number)
        previous[number] = ends[length - 1] if length else 0
        ends[length : length + 1] = [number]
    kept = set()
    number = ends[-1] if ends else 0
    while number:
        kept.add(number)
        number = previous[number]
    return kept


def stretches(before: str, after: str) -> list[tuple[str, str]]:
    """Both texts, whole, cut into pairs of stretches that are either equal or changed."""
    start = _shared_length(before, after)
    end = _shared_length(before[start:][::-1], after[start:][::-1])
    # A word is marked whole, so that 100 and 1000 do not differ by a lone 0.
    start -= len(_word_at_start(before[:start][::-1]))
    end -= len(_word_at_start(before[len(before) - end :]))
    old, new = (text[start : len(text) - end] for text in (before, after))
    head, tail = before[:start], before[len(before) - end :]
    return [pair for pair in ((head, head), *_matched(old, new), (tail, tail)) if any(pair)]


def _shared_length(one: str, other: str) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _word_at_start(text: str) -> str:
    word = re.match(r"\w{1,24}", text)
    return word[0] if word else ""


def _matched(before: str, after: str, units: Sequence[str] = _UNITS) -> Iterator[tuple[str, str]]:
    """Match by the largest unit first, and then by smaller ones within what differs."""
    if not (units and before and after) or before == after:
        yield before, after
        return
    old, new = (re.findall(units[0], text, re.DOTALL) for text in (before, after))
    counts = Counter(new)
    if sum(counts[one] for one in old) > _MOST_PAIRS:
        yield before, after
        return
    for _, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        yield from _matched("".join(old[a:b]), "".join(new[c:d]), units[1:])
