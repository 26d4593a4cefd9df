"""Redis's side of checkpoints: what SQL lacks of each run, and which runs may leave."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from runner.state.batching import BATCH, batches
from runner.state.large_values import value_of
from runner.state.server import Reply, Server, UncheckedError
from runner.state.snapshot import Header, Snapshot
from runner.state.todo_store import LARGEST_AT_ONCE

READINGS_AT_ONCE = 40
"""About as many small runs as one script has room to read."""
RUNS_AT_ONCE = 200


@dataclass
class Changes:
    """The whole of a run, or what has changed in it since the revision `base`."""

    fields: dict[str, str | None] = field(default_factory=dict)
    """A field that was erased has `None`."""
    entries: list[str] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)
    """How far `read_changes.lua` has got."""
    header: Header = field(init=False)

    @property
    def base(self) -> int | None:
        return self.reading.get("base")

    @property
    def is_for_archive(self) -> bool:
        return bool(self.reading["isArchived"])

    @property
    def first_entry(self) -> int:
        return int(self.reading["entry"]) - len(self.entries)

    def as_snapshot(self) -> Snapshot:
        return Snapshot({k: v for k, v in self.fields.items() if v is not None}, self.entries)


class Unsaved(NamedTuple):
    ids: list[str]
    now: int
    oldest: int | None
    """The time of the oldest change that SQL lacks, in any run."""

    @property
    def lag(self) -> float:
        """The seconds since then."""
        return 0 if self.oldest is None else (self.now - self.oldest) / 1000


class Eviction(NamedTuple):
    """The answer of `evict.lua`."""

    evicted: Collection[str]
    again: Collection[str]
    large: str | None = None


class ChangeReader:
    """Reads for one checkpoint. `counter` begins as SQL's, and ends as the one to record there."""

    def __init__(self, server: Server, database: str, counter: int) -> None:
        self._server, self.counter = server.adding(database=database), counter

    def read(self, runs: Sequence[str]) -> Iterator[Changes]:
        """The changes of those runs that have any. Large values are read as they are reached."""
        for start in range(0, len(runs), BATCH):
            unfinished = {id: Changes(reading={"id": id}) for id in runs[start : start + BATCH]}
            while unfinished:
                for changes in self._read_more(unfinished):
                    texts = changes.fields.items()
                    changes.fields = {k: v and value_of(self._server, v) for k, v in texts}
                    yield changes

    def _read_more(self, unfinished: dict[str, Changes]) -> list[Changes]:
        readings = batches((one.reading for one in unfinished.values()), len, READINGS_AT_ONCE)
        request = {"counter": self.counter, "small": LARGEST_AT_ONCE}
        replies = self._server.call_each(
            "read_changes", [request | {"readings": some} for some in readings]
        )
        return [changes for reply in replies for changes in self._take_in(reply, unfinished)]

    def _take_in(self, reply: Reply, unfinished: dict[str, Changes]) -> Iterator[Changes]:
        # A counter that does not rise is that of another server, which has just taken over.
        if reply.answer.get("isMismatch") or reply.answer["counter"] <= self.counter:
            raise UncheckedError(self._server.address)
        self.counter = reply.answer["counter"]
        texts = iter(reply.payloads[0].split("\0"))
        for reading in reply.answer["readings"]:
            changes = unfinished[reading["id"]]
            pairs = islice(texts, reading["fields"])
            changes.fields |= {name: text or None for name, text in zip(pairs, pairs, strict=True)}
            changes.entries += islice(texts, reading["entries"])
            changes.reading = reading
            if reading.get("isFinished") or reading.get("isSaved"):
                del unfinished[reading["id"]]
            if reading.get("isFinished"):
                changes.fields["run"] = header = next(texts)
                changes.header = Header.model_validate_json(header)
                yield changes


class ChangeLog:
    def __init__(self, server: Server) -> None:
        self._server = server

    def unsaved(self, age: float | None, most: int = BATCH) -> Unsaved:
        """The runs with a change that is `age` seconds old. With no age, just the urgent ones."""
        request = {"age": None if age is None else int(age * 1000), "batch": most}
        answer = self._server.call("list_unsaved", **request).answer
        return Unsaved(list(answer["ids"]), answer["now"], answer.get("oldest"))

    def confirm(
        self, counter: int, read_at: int, saved: Sequence[Changes], lacking: Sequence[str]
    ) -> None:
        marks = [
            {"id": one.header.id, "revision": one.header.revision, "isArchived": one.is_for_archive}
            | {name: one.reading[name] for name in ("change", "entry") if name in one.reading}
            for one in saved
        ]
        request = {"counter": counter, "readAt": read_at, "lacking": lacking}
        first, *others = [*batches(marks, len, RUNS_AT_ONCE)] or [[]]
        requests = [
            request | {"saved": first},
            *(request | {"saved": some, "lacking": []} for some in others),
        ]
        self._server.call_each("confirm_saved", requests)

    def evict(self, age: float, hide_for: float) -> Eviction:
        """Delete some archived runs that ended `age` seconds ago or more."""
        request = {"age": int(age * 1000), "batch": RUNS_AT_ONCE, "hideFor": hide_for * 1000}
        return Eviction(**self._server.call("evict", **request).answer)

    def evict_large(self, run: str, archived_revision: int) -> Eviction:
        return Eviction(**self._server.call("evict", archived={run: archived_revision}).answer)
