"""Pairing the calls of a new version with those of the past run."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from runner.replay.past_run import Recorded
from runner.sandbox.simulated_worker import without_indexes
from runner.workflow.values import digest_of


@dataclass(eq=False)
class ReplayedCall:
    path: str
    item: str
    """A digest of the item that it is for. That outlasts a change to the item's place in a list."""
    tool: str
    args: dict[str, Any]
    recorded: Recorded | None = None
    counterpart: "ReplayedCall | None" = field(default=None, repr=False)

    @cached_property
    def name(self) -> str:
        return without_indexes(self.path)

    @cached_property
    def content(self) -> str:
        """The order of keys within an argument counts, as it may be that of a file's columns."""
        return digest_of([self.tool, {name: json.dumps(one) for name, one in self.args.items()}])


Key = Callable[[ReplayedCall], Hashable]


class _Index:
    """Gives each past call once, by a key."""

    def __init__(self, calls: Iterable[ReplayedCall], key: Key) -> None:
        self._key, self._calls = key, defaultdict[Hashable, deque[ReplayedCall]](deque)
        for call in calls:
            self._calls[key(call)].append(call)

    def pair(self, new: ReplayedCall) -> ReplayedCall | None:
        candidates = self._calls.get(self._key(new), deque())
        while candidates:
            if (past := candidates.popleft()).counterpart is None:
                past.counterpart, new.counterpart = new, past
                return past
        return None


class Matcher:
    def __init__(self, past: list[ReplayedCall], steps_now: Collection[str]) -> None:
        """A step gets another's result only if that one is gone, and so may have been renamed."""
        self._past = past
        renamed = [call for call in past if call.name not in steps_now]
        questions = (one for one in past if one.recorded and one.recorded.step.kind == "approval")
        self._indexes = [
            _Index(past, lambda call: (call.content, call.path, call.item)),
            _Index(past, lambda call: (call.content, call.name, call.item)),
            _Index(past, lambda call: (call.content, call.path)),
            _Index(past, lambda call: (call.content, call.name)),
            _Index(renamed, lambda call: (call.content, call.item)),
            _Index(renamed, lambda call: call.content),
            # A decision stands when its question is reworded.
            _Index(questions, lambda call: (call.tool, call.name, call.item)),
        ]

    def recorded_for(self, new: ReplayedCall) -> Recorded | None:
        """The result of the same call in the past run, if there was one."""
        past = next(filter(None, (index.pair(new) for index in self._indexes)), None)
        return past.recorded if past else None

    def pair_the_rest(self, calls: list[ReplayedCall]) -> None:
        """Once all the calls are known, pair those of one step whose arguments differ."""
        keys: list[Key] = [lambda call: (call.name, call.item), lambda call: call.path]
        for key in keys:
            index = _Index(self._past, key)
            for call in (call for call in calls if call.counterpart is None):
                index.pair(call)


@dataclass
class Gaps:
    """The steps of a replay whose calls are not known."""

    reasons: dict[str, str] = field(default_factory=dict)
    """By the name of a step."""
    _places: set[Hashable] = field(default_factory=set)
    _tools: set[str] = field(default_factory=set)

    def add(self, path: str, item: str, tools: Iterable[str], reason: str) -> None:
        self.reasons.setdefault(name := without_indexes(path), reason)
        self._places |= {path, (name, item)}
        self._tools.update(tools)

    def cover(self, call: ReplayedCall, may_be_renamed: bool = False) -> bool:
        """Whether this call of the other version may be one of them."""
        return (may_be_renamed and call.tool in self._tools) or any(
            path in self._places or (without_indexes(path), call.item) in self._places
            for path in _with_those_above(call.path)
        )


def _with_those_above(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(".")[0]
