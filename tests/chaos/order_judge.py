"""The verdict on the ordeal of orders, from the shop's ledger and what clients were told.

No fault excuses anything here.
"""

from collections import Counter

from runner.state.snapshot import ENDED
from tests.chaos.order_evidence import TIMEOUT

UNDO_OF = {"reserve": "release", "charge": "refund", "ship": "recall"}
STEPS = [*UNDO_OF]
CLOCK_STEP = 0.002
"""Briefrun's times are whole milliseconds."""


def is_shipped(order):
    return [entry.action for entry in order.entries] == STEPS


def complaints(evidence):
    found = [*_second_runs(evidence), *_broken_turns(evidence.jobs)]
    for job in evidence.jobs:
        found += [f"{job.key} (run {job.run}) {one}" for one in _wrong_end(job)]
        for order in job.orders:
            actions = [entry.action for entry in order.entries]
            faults = *_wrong_ledger(order), *_wrong_status(order), *_wrong_fate(order, job)
            found += [f"{order.id} (run {job.run}) {one}; its ledger: {actions}" for one in faults]
    found += [f"leaked key {key}" for key in evidence.keys_left]
    return found + [f"{evidence.rows_left} checkpoint rows are left"] * bool(evidence.rows_left)


def _second_runs(evidence):
    stored = Counter(evidence.stored_keys)
    for job in evidence.jobs:
        if stored[job.key] != 1:
            yield f"{job.key} has {stored[job.key]} runs"


def _broken_turns(jobs):
    """All of a customer's order must be in the ledger before any of the next."""
    latest = {}
    for order in (job.orders[0] for job in jobs if not job.is_block and job.orders[0].entries):
        before = latest.get(order.customer)
        if before and before.entries[-1].id > order.entries[0].id:
            yield f"{order.id} did not wait for {before.id}, an earlier order of its customer"
        latest[order.customer] = order


def _wrong_ledger(order):
    actions = [entry.action for entry in order.entries]
    done = [action for action in actions if action in UNDO_OF]
    undos = [UNDO_OF[action] for action in reversed(done)]
    if repeated := [action for action, times in Counter(actions).items() if times > 1]:
        yield f"has more than one {repeated[0]}"
    elif done != STEPS[: len(done)]:
        yield "went through its steps out of order"
    elif not is_shipped(order) and sorted(actions) != sorted(done + undos):
        yield "is neither shipped nor fully reversed"
    elif not is_shipped(order) and actions != done + undos:
        yield "was not undone newest first"

    right = {"charge": order.cents, "ship": order.tracking}
    right |= {UNDO_OF[one.action]: one.id for one in order.entries if one.action in UNDO_OF}
    for entry in order.entries:
        if entry.detail != right.get(entry.action, entry.detail):
            yield f"has a {entry.action} of {entry.detail}, and not of {right[entry.action]}"


def _wrong_status(order):
    if is_shipped(order) != (order.status == "done" and not order.is_undone):
        yield f"is shown as {order.status}{' and undone' * order.is_undone}"
    elif order.entries and not (is_shipped(order) or order.is_undone):
        yield "is not shown as undone"


def _wrong_fate(order, job):
    has_waited = order.waited_from is not None
    due = order.waited_from + TIMEOUT if has_waited else None
    if any(entry.action == "ship" for entry in order.entries) and not (
        has_waited and order.sent_at <= due + CLOCK_STEP
    ):
        yield "was shipped without a timely webhook"
    if is_shipped(order) and job.is_given_up:
        yield "stays shipped, although it was cancelled"
    if not (is_shipped(order) or job.cancels or _may_fail(order)):
        yield "was not shipped, although nothing stood in its way"


def _may_fail(order):
    if order.is_declined:
        return True
    if order.waited_from is None:
        return False
    return order.is_undeliverable or order.stored_at > order.waited_from + TIMEOUT - CLOCK_STEP


def _wrong_end(job):
    if job.status not in ENDED:
        yield f"is still {job.status}"
    elif (job.status == "done") != all(map(is_shipped, job.orders)):
        yield f"is {job.status}, which the ledger does not bear out"
    elif job.status == "cancelled" and not job.cancels:
        yield "is cancelled, and nobody asked for that"
    elif job.status == "failed" and (
        "the undo of" in job.error or not any(map(_may_fail, job.orders))
    ):
        yield f"failed for no good reason: {job.error}"
