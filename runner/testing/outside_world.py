"""The decisions and the events that a test supplies, and their delivery to the steps that wait."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from runner.common.wording import listing, quoted
from runner.runs.inbox import Inbox
from runner.sandbox.private_stores import PrivateStores
from runner.sandbox.simulated_worker import Lineage, SimulatedWorker, Waiting
from runner.state.topics import split_topic
from runner.testing.stand_ins import NotSuppliedError
from runner.testing.step_names import given_for, names_of

_MOST_NAMED = 5


@dataclass(frozen=True)
class Decision:
    is_approved: bool
    note: str | None
    after: float


@dataclass(eq=False)
class SuppliedEvent:
    name: str
    key: str | None
    data: Any
    after: float
    is_due: bool = False


class OutsideWorld:
    def __init__(self, stores: PrivateStores, worker: SimulatedWorker, lineage: Lineage) -> None:
        self._stores, self._worker, self._lineage = stores, worker, lineage
        self.decisions: dict[str, Decision] = {}
        self.events: list[SuppliedEvent] = []
        self._scheduled: set[SuppliedEvent] = set()
        self._sent: set[SuppliedEvent] = set()
        self._answered: set[str] = set()
        """The tokens of the attempts whose questions have an answer on its way."""

    def advance(self, run: str, *, may_pause: bool) -> None:
        """Work until the run ends or, with `may_pause`, waits for what nobody has supplied."""
        for event in (event for event in self.events if event not in self._scheduled):
            self._scheduled.add(event)
            if event.after:
                self._worker.after(event.after, partial(self._release, event))
            else:
                self._release(event)

        def should_pause() -> bool:
            return bool(self._deliverable()) or (may_pause and bool(self._unsupplied(run)))

        while not self._worker.work(run, should_pause):
            if not self._deliver():
                if may_pause and self._unsupplied(run):
                    return
                raise NotSuppliedError(self._why_stuck(run))

    def _release(self, event: SuppliedEvent) -> None:
        event.is_due = True
        if event.key is not None:
            self._send(event, event.key)

    def _send(self, event: SuppliedEvent, key: str) -> None:
        self._sent.add(event)
        Inbox(self._stores).send(event.name, key, event.data, None)

    def _deliverable(self) -> list[Waiting]:
        return [one for one in self._worker.waiting() if self._decision(one) or self._event(one)]

    def _deliver(self) -> bool:
        """False if no waiting step has anything to get."""
        deliverable, topics = self._deliverable(), set[str | None]()
        for waiting in deliverable:
            claim, topic = waiting.claim, waiting.wait.key
            if decision := self._decision(waiting):
                self._answered.add(claim.token)
                answer = claim.run, claim.step, decision.is_approved, decision.note
                self._worker.after(decision.after, partial(self._stores.todos.decide, *answer))
            elif topic not in topics and (event := self._event(waiting)):
                topics.add(topic)
                self._send(event, split_topic(topic or "")[1])
        return bool(deliverable)

    def _decision(self, waiting: Waiting) -> Decision | None:
        is_open = waiting.wait.kind == "approval" and waiting.claim.token not in self._answered
        return given_for(self._path(waiting), self.decisions) if is_open else None

    def _event(self, waiting: Waiting) -> SuppliedEvent | None:
        """One that is due and has no key, so that it goes to whichever step waits for its name."""
        return next((event for event in self._coming(waiting) if event.is_due), None)

    def _coming(self, waiting: Waiting) -> list[SuppliedEvent]:
        if waiting.wait.kind != "event":
            return []
        name, key = split_topic(waiting.wait.key or "")
        unsent = (event for event in self.events if event not in self._sent)
        return [event for event in unsent if event.name == name and event.key in (None, key)]

    def _unsupplied(self, run: str) -> list[Waiting]:
        return [
            one
            for one in self._worker.waiting()
            if self._lineage.top(one.claim.run) == run
            and not (one.claim.token in self._answered or self._decision(one) or self._coming(one))
        ]

    def _path(self, waiting: Waiting) -> str:
        return self._lineage.path(waiting.claim.run, waiting.claim.step)

    def _why_stuck(self, run: str) -> str:
        lines = [*map(self._what_is_missing, self._unsupplied(run))]
        more = [f"And {len(lines) - _MOST_NAMED:,} more."] if lines[_MOST_NAMED:] else []
        held = "It waits for another run of this test, or an error of the test has cut it short."
        return "\n".join(["the run cannot go on.", *(lines[:_MOST_NAMED] or [held]), *more])

    def _what_is_missing(self, waiting: Waiting) -> str:
        path, awaited = self._path(waiting), waiting.wait.key or ""
        if waiting.wait.kind == "approval":
            name = names_of(path)[-1]
            return (
                f"Step {quoted(path)} asks {quoted(awaited)}. "
                f'Answer with approve("{name}") or refuse("{name}").'
            )
        name, key = split_topic(awaited)
        keys = [quoted(one.key) for one in self.events if one.name == name and one.key]
        return (
            f"Step {quoted(path)} waits for the event {quoted(name)} with the key {quoted(key)}. "
            f'Supply it with send("{name}", data=…).'
        ) + (f" The keys that were sent: {listing(keys)}." if keys else "")
