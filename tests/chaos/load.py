"""Clients that start, answer, cancel and watch runs, and note what they are told."""

import itertools
import random
import time
from contextlib import suppress

from runner.common.errors import ConflictError, NotFoundError, UnreachableError
from runner.state.snapshot import ENDED
from tests.chaos.duties import Duties
from tests.chaos.evidence import Reply
from tests.chaos.workflows import WORKFLOWS, is_to_approve
from tests.support import until

UNKEYED = ("chain", "request", "booking", "batch", "parent", "nap")
SCHEDULE = "every-second"


def _input(job):
    return {"seed": job, "count": 0, "by": 0}


class Load(Duties):
    """`rate` is the starts a second."""

    def __init__(self, client, seed, rate):
        self.replies = []
        self._client, self._dice = client, random.Random(seed)
        self._numbers, self._keys = itertools.count(), []
        self._watched, self._to_cancel = {}, {}
        self._is_starting = True
        pauses = {
            self._start: 1.3 / rate,
            self._start_keyed: 4 / rate,
            self._send_a_key_again: 2 / rate,
            self._decide: 0.3,
            self._cancel: 0.1,
            self._watch: 0.4,
        }
        super().__init__(pauses)

    def __enter__(self):
        for workflow in WORKFLOWS:
            self._client.add(workflow)
        self._client.schedules.add(SCHEDULE, "tick", "* * * * * *", overlap="allow", catch_up="all")
        self._first_tick = int(time.time()) + 1
        return super().__enter__()

    def has_tried_all(self):
        """An ordeal proves nothing about what its load never did."""
        answers = {one.about["approved"] for one in self.replies if one.kind == "decided"}
        keys = [one.about for one in self.replies if one.kind == "keyed"]
        kinds = {one.kind for one in self.replies}
        return {"cancelled", "ended"} <= kinds and len(answers) == 2 and len(set(keys)) < len(keys)

    def stop_starting(self):
        """Returns the seconds that must each have a tick's run. Questions are still answered."""
        with self.held():
            self._is_starting = False
        schedules, last = self._client.schedules, int(time.time())

        def has_caught_up():
            ticks = schedules.ticks(SCHEDULE, 1000)
            waiting = (one for one in ticks if one.at.timestamp() <= last and not one.run)
            return ticks[0].at.timestamp() >= last and all(
                one.outcome != "queued" for one in waiting
            )

        until(has_caught_up, "the ticks so far to start, since a pause would skip them")
        schedules.pause(SCHEDULE)
        return [*range(self._first_tick, last + 1)]

    def _note(self, kind, run, asked_at, about=None):
        self.replies.append(Reply(kind, run, asked_at, time.time(), about))

    def _start(self):
        if not self._is_starting:
            return
        number, asked_at = next(self._numbers), time.time()
        workflow = UNKEYED[number % len(UNKEYED)]
        job = f"{workflow}-{number // len(UNKEYED)}"
        run = self._client.start(workflow, _input(job))
        self._note("started", run.id, asked_at, job)
        self._watched[run.id] = run
        if workflow == "booking" and number // len(UNKEYED) % 3 < 2:
            self._to_cancel[run] = time.time() + self._dice.uniform(0, 2.5)

    def _start_keyed(self):
        if self._is_starting:
            self._keys.append(f"payment-{len(self._keys)}")
            self._send(self._keys[-1])

    def _send_a_key_again(self):
        """A recent key may be in the very writes that are lost. An old one is only archived."""
        if self._is_starting and self._keys:
            self._send(self._dice.choice(self._keys[-self._dice.choice([1, 5, len(self._keys)]) :]))

    def _send(self, key):
        asked_at = time.time()
        run = self._client.start("payment", _input(key), key)
        self._note("keyed", run.id, asked_at, key)
        self._watched[run.id] = run

    def _decide(self):
        for asked in self._client.approvals():
            if self._dice.random() < 0.7:  # Some questions must be open when a fault comes.
                continue
            approved, asked_at = is_to_approve(asked.question.rstrip("?")), time.time()
            note = f"answered at {asked_at}"
            with suppress(ConflictError, NotFoundError):  # The question may have been lost.
                run = self._client.get(asked.run)
                run.decide(asked.step, approved, note, attempt=asked.attempt)
                self._note("decided", run.id, asked_at, {"approved": approved, "note": note})

    def _cancel(self):
        """A cancel is never sent again, because a second one stops the clean-up."""
        for run in [run for run, at in self._to_cancel.copy().items() if at <= time.time()]:
            del self._to_cancel[run]
            asked_at = time.time()
            try:
                if run.cancel():
                    self._note("cancelled", run.id, asked_at)
            except UnreachableError:
                self._note("unsure of cancel", run.id, asked_at)

    def _watch(self):
        for run in self._watched.copy().values():
            asked_at = time.time()
            try:
                if (status := run.summary().status) not in ENDED:
                    continue
                self._note("ended", run.id, asked_at, status)
            except NotFoundError:
                self._note("missing", run.id, asked_at)
            del self._watched[run.id]
