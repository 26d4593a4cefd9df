"""What an ordeal under the mixed load leaves for its judge. Times are seconds since the epoch."""

import math
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Fault:
    name: str
    at: float
    until: float = 0
    """Until then, what was written to Redis may be lost."""
    loses_writes: bool = False
    is_promotion: bool = False
    serving_at: float | None = None
    """When the replica was promoted, or Redis answered again. `None` if only a worker died."""
    claimed_at: float | None = None
    """When a worker was first seen to have claimed a step from that server."""


@dataclass
class Call:
    run: str
    step: str
    job: str
    count: int
    key: str
    at: float
    attempt: int = 1
    is_once_only: bool = False
    ended_at: float = math.inf
    has_failed: bool = False


@dataclass
class Reply:
    """What a client was told."""

    kind: str
    """`started`, `keyed`, `ended`, `missing`, `cancelled`, `unsure of cancel` or `decided`."""
    run: str
    asked_at: float
    at: float
    about: Any = None
    """The job of a start, the status of an ended run, or the output that a decision gives."""


@dataclass
class Evidence:
    states: dict[str, Any]
    """Every run that is stored at the end, by its id."""
    calls: list[Call]
    replies: list[Reply]
    faults: list[Fault]
    ticks: list[float]
    """The seconds at which the schedule was due."""
    keys_left: list[str] = field(default_factory=list)
    rows_left: int = 0


def read_calls(site):
    calls = {
        entry["id"]: Call(
            **{name: entry[name] for name in ("run", "step", "key", "at", "attempt")},
            job=entry["before"]["seed"],
            count=entry["before"]["count"],
            is_once_only=entry["tool"] == "pay",
        )
        for entry in site.ledger()
    }
    for entry in site.ledger("end") + site.ledger("fail"):
        calls[entry["id"]].ended_at = entry["at"]
        calls[entry["id"]].has_failed = entry["what"] == "fail"
    return sorted(calls.values(), key=lambda call: call.at)


def work_of(state):
    """A run's steps and items, by their ids."""
    return {one.id: one for step in state.steps for one in (step, *step.subtasks)}
