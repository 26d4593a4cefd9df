"""Redis's side of events: which steps listen on a topic, and which events a run has taken.

A topic is an event's name with its key. The events themselves are only in SQL.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from runner.state.claimed import Claim
from runner.state.hash_storage import LeaseLost
from runner.state.server import Server


def topic_of(event: str, key: str) -> str:
    return json.dumps([event, key])


def split_topic(topic: str) -> tuple[str, str]:
    event, key = json.loads(topic)
    return event, key


def announce(server: Server, events: Sequence[tuple[str, int]]) -> int:
    """Wake the steps that wait for events, given by topic and number. Returns how many."""
    listed, woken = [{"topic": topic, "number": number} for topic, number in events], 0
    while True:
        answer = server.call("announce", events=listed).answer
        woken += int(answer["woken"])
        if not answer["more"]:
            return woken


def listeners(server: Server, topic: str, most: int) -> list[tuple[str, str]]:
    """Some of the steps that wait on a topic, each as its run and its id."""
    references = server.send("ZRANGE", server.key("listeners", topic), "0", str(most - 1))
    return [(run, step) for one in references for run, _, step in [one.partition("/")]]


class Listening(NamedTuple):
    """The answer of `listen.lua`."""

    after: int
    taken: int | None


class Listener:
    """One attempt of a step that waits for an event."""

    def __init__(
        self, server: Server, claim: Claim, topic: str, persist: Callable[[Callable[[], Any]], Any]
    ) -> None:
        """`persist` repeats a call until Redis answers it."""
        self._server, self._claim, self._persist = server, claim, persist
        # A crash or a cancel does not change the taker, so its event is not lost. A failure does.
        failures = sum(attempt.outcome == "failed" for attempt in claim.todo.attempts)
        taker = f"{claim.run}:{claim.step}:{claim.todo.generation}:{failures}"
        self._request = {"topic": topic, "taker": taker}

    def listen(self) -> Listening:
        answer = self._write("listen")
        return Listening(answer["after"], answer.get("taken"))

    def take(self, number: int, after: int) -> bool:
        """False if another step of the run has taken an event since `listen`."""
        answer = self._write("take_event", number=number, after=after, shown=self._claim.shown_step)
        return bool(answer["isTaken"])

    def _write(self, script: str, **request: Any) -> Any:
        whole = self._claim.fence | self._request | request
        answer = self._persist(lambda: self._server.call(script, **whole)).answer
        if not answer["accepted"]:
            raise LeaseLost
        self._claim.writes.accepted += 1
        return answer
