"""The times that an ordeal shows, and the limits on them."""

import math

from tests.chaos.evidence import work_of

MOST_LAG = 2
MOST_AFTER_PROMOTION = 10
MOST_AFTER_LOSS = 30
LEAST_HANDOVER = 0.25
"""For the attempts that a loss erased, whose handover cannot be seen."""


def slowest_handover(evidence):
    """The longest from a claim to its call, or from a call's end to its record, between faults.

    It leaves out the calls that first wait for SQL or for a child process, as that would blunt the
    judge. Both kinds check their claim again after that wait.
    """
    slowest = LEAST_HANDOVER
    latest = {(call.run, call.step, call.attempt): call for call in evidence.calls}
    for (run, step, number), call in latest.items():
        work = work_of(evidence.states[run]).get(step) if run in evidence.states else None
        for attempt in work.attempts if work and work.crashes < 2 else ():
            if attempt.attempt != number:
                continue
            claimed = attempt.started_at.timestamp()
            recorded = attempt.finished_at.timestamp() if attempt.outcome == "done" else call.at
            began, ended = min(claimed, call.at), max(recorded, call.at)
            if not any(one.at <= ended and began <= one.until for one in evidence.faults):
                waited = 0 if call.is_once_only else call.at - claimed
                slowest = max(slowest, waited, recorded - call.ended_at)
    return slowest


def pauses(evidence):
    """For each fault of Redis, the seconds from its promotion or return until a call began.

    Calls that were claimed from the old server do not count.
    """
    for fault in evidence.faults:
        if fault.serving_at is not None:
            later = (call.at for call in evidence.calls if call.at >= fault.claimed_at)
            yield fault, min(later, default=math.inf) - fault.serving_at


def broken_limits(evidence, lag):
    if lag > MOST_LAG:
        yield f"the checkpoints were {lag:.2f} s behind, and may be {MOST_LAG} s"
    for fault, pause in pauses(evidence):
        if pause > (most := MOST_AFTER_PROMOTION if fault.is_promotion else MOST_AFTER_LOSS):
            yield f"{fault.name}: no call was made for {pause:.1f} s, and the limit is {most} s"
