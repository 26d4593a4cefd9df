"""The verdict on an ordeal under the mixed load, from the ledger and what clients were told."""

import math
from collections import defaultdict
from itertools import pairwise

from runner.state.snapshot import ENDED
from tests.chaos.evidence import work_of
from tests.chaos.workflows import APPROVAL, CLEAN_UP, COUNTS, is_to_approve


def _grouped(things, key):
    groups = defaultdict(list)
    for one in things:
        groups[key(one)].append(one)
    return groups


def _job_of(state):
    return state.scheduled_for.isoformat() if state.schedule else state.input["seed"]


class LossJudge:
    """What happened within `window` seconds before a loss may be undone by it.

    A call may begin up to `handover` seconds after its step was claimed.
    """

    def __init__(self, evidence, window, handover):
        self._evidence, self._window, self._handover = evidence, window, handover
        self._states = evidence.states
        self._losses = [fault for fault in evidence.faults if fault.loses_writes]
        self._calls = _grouped(evidence.calls, lambda call: call.run)
        self._replies = _grouped(evidence.replies, lambda reply: reply.kind)

    def complaints(self):
        return [
            *self._second_starts(),
            *self._missed_ticks(),
            *self._lost_runs(),
            *self._second_once_only_calls(),
            *self._undone_cancels(),
            *self._undone_decisions(),
            *self._revived_runs(),
            *(one for state in self._states.values() for one in self._repeats(state)),
            *(one for state in self._states.values() for one in self._wrong_values(state)),
            *(one for state in self._states.values() for one in self._wrong_end(state)),
            *self._leftovers(),
        ]

    def _near(self, faults, began, ended):
        """The faults that can undo something which took from `began` to `ended`."""
        return [
            fault
            for fault in faults
            if began <= fault.until + self._handover and ended >= fault.at - self._window
        ]

    def _second_starts(self):
        named = [(call.job, call.run) for call in self._evidence.calls]
        named += [(reply.about, reply.run) for reply in self._replies["keyed"]]
        named += [(_job_of(state), state.id) for state in self._states.values()]
        for job, pairs in _grouped(set(named), lambda pair: pair[0]).items():
            if len(pairs) > 1:
                yield f"{job} was started more than once: {sorted(run for _, run in pairs)}"

    def _missed_ticks(self):
        run = {one.scheduled_for.timestamp() for one in self._states.values() if one.schedule}
        if missed := [tick for tick in self._evidence.ticks if tick not in run]:
            yield f"the ticks at {missed} have no run"

    def _lost_runs(self):
        promised = {
            reply.run: f"a client was told that it was {kind}"
            for kind in ("keyed", "cancelled", "decided")
            for reply in self._replies[kind]
        }
        promised |= {c.run: "it made its one call" for c in self._evidence.calls if c.is_once_only}
        promised |= {one.parent: "its child is stored" for one in self._states.values()}
        born = {run: (calls[0].at, calls[0].at) for run, calls in self._calls.items()}
        born |= {one.run: (one.asked_at, one.at) for one in self._replies["started"]}
        for run in sorted((promised.keys() | born.keys()) - self._states.keys() - {None}):
            if run in promised:
                yield f"{run} is lost, although {promised[run]}"
            elif not self._near(self._losses, *born[run]):
                yield f"{run} is lost, although it was not young at any loss"
        keyed = {reply.run for reply in self._replies["keyed"]}
        for reply in self._replies["missing"]:
            # A young run that was lost may come back, with a snapshot from before that loss.
            may_be_lost = reply.run not in keyed and self._near(self._losses, *born[reply.run])
            if reply.run in self._states and not may_be_lost:
                yield f"{reply.run} is stored, but a client was told that there is no such run"

    def _second_once_only_calls(self):
        once_only = (call for call in self._evidence.calls if call.is_once_only)
        for (run, step), calls in _grouped(once_only, lambda c: (c.run, c.step)).items():
            if len(calls) > 1:
                yield f"{run}/{step}: an at-most-once call was made {len(calls)} times"

    def _undone_cancels(self):
        for reply in self._replies["cancelled"]:
            state, calls = self._states.get(reply.run), self._calls[reply.run]
            if state and state.status != "cancelled":
                yield f"{state.id} was cancelled, and is {state.status}"
            for call in calls:
                if call.step != CLEAN_UP and call.at > reply.at + self._handover:
                    yield f"{call.run}/{call.step}: was called after the cancel"

    def _undone_decisions(self):
        for reply in self._replies["decided"]:
            state = self._states.get(reply.run)
            if state and (stored := work_of(state)[APPROVAL].output) != reply.about:
                yield f"{state.id}: the decision {reply.about} became {stored}"

    def _revived_runs(self):
        for reply in self._replies["ended"]:
            if self._near(self._losses, reply.asked_at, reply.at):
                continue
            state = self._states.get(reply.run)
            if any(call.at > reply.at + self._handover for call in self._calls[reply.run]):
                yield f"{reply.run} made a call after it was seen to be {reply.about}"
            if state and state.status != reply.about:
                yield f"{state.id} was seen to be {reply.about}, and is {state.status}"

    def _repeats(self, state):
        for step, calls in _grouped(self._calls[state.id], lambda call: call.step).items():
            if len({call.key for call in calls}) > 1:
                yield f"{state.id}/{step}: was repeated under another idempotency key"
            unexplained = sum(not self._may_repeat(*pair) for pair in pairwise(calls))
            crashes = work.crashes if (work := work_of(state).get(step)) else 0
            if unexplained > crashes:
                yield (
                    f"{state.id}/{step}: {unexplained} repeats that no loss or failure explains, "
                    f"and {crashes} crashes"
                )

    def _may_repeat(self, call, repeat):
        losses = self._near(self._losses, call.at, call.ended_at)
        return call.has_failed or any(loss.at <= repeat.at for loss in losses)

    def _wrong_values(self, state):
        counts, job = COUNTS[state.workflow], _job_of(state)
        for call in self._calls[state.id]:
            if (call.job, call.count) != (job, counts[call.step]):
                yield f"{state.id}/{call.step}: was given the wrong value"
            if call.is_once_only and self._is_refused(state):
                yield f"{state.id}/{call.step}: was called without consent"

    def _wrong_end(self, state):
        counts, calls = COUNTS[state.workflow], self._calls[state.id]
        finished = {c.step for c in calls if c.ended_at < math.inf and not c.has_failed}
        place = f"{state.id} ({_job_of(state)})"
        if state.status not in ENDED:
            yield f"{place} is still {state.status}"
        elif state.status == "done":
            output = state.output or {}
            right = _job_of(state), [*counts.values()][-1] + 1
            if (output.get("seed"), output.get("count")) != right:
                yield f"{place} is done, with the output {state.output}"
            if uncalled := sorted(counts.keys() - finished):
                yield f"{place} is done, but {uncalled} never finished a call"
        elif state.status == "failed" and not self._is_fairly_unknown(state):
            yield f"{place} failed, and no fault near it explains that: {state.error}"
        elif state.status == "cancelled" and not self._may_be_cancelled(state):
            yield f"{place} is cancelled, and nobody asked for that"
        elif CLEAN_UP in counts.keys() - finished and self._had_begun(calls):
            yield f"{place} is {state.status}, and was not cleaned up"

    def _had_begun(self, calls):
        """A loss may put a run back to before its first step, when a cancel needs no clean-up."""
        return calls and not self._near(self._losses, calls[0].at, calls[0].at)

    def _is_refused(self, state):
        return state.workflow == "request" and not is_to_approve(_job_of(state))

    def _may_be_cancelled(self, state):
        asked = self._replies["cancelled"] + self._replies["unsure of cancel"]
        return self._is_refused(state) or any(reply.run == state.id for reply in asked)

    def _is_fairly_unknown(self, state):
        """Whether it failed only because a fault hid the outcome of an at-most-once call."""
        failed = [step for step in state.steps if step.status == "failed"]
        if len(failed) != 1:
            return False
        [step] = failed
        if child := self._states.get(step.child):
            return child.status == "failed"
        # Later attempts only refuse to make the call again, and they can be lost too.
        hidden = next((attempt for attempt in step.attempts if attempt.outcome == "lost"), None)
        if step.reason != "at_most_once" or not hidden:
            return False
        ends = [call.ended_at for call in self._calls[state.id] if call.step == step.id]
        ended = min([hidden.finished_at.timestamp(), *ends])
        return bool(self._near(self._evidence.faults, hidden.started_at.timestamp(), ended))

    def _leftovers(self):
        yield from (f"leaked key {key}" for key in self._evidence.keys_left)
        if self._evidence.rows_left:
            yield f"{self._evidence.rows_left} checkpoint rows are left"
