"""The child run to which one of an agent's calls delegates a task."""

from contextlib import suppress
from typing import NamedTuple

from runner.common.errors import ConflictError, NotFoundError
from runner.execution.attempt import Attempt
from runner.runs.control import RunControl
from runner.runs.history import History
from runner.state.hash_storage import LeaseLost
from runner.workflow import Step


class Delegation(NamedTuple):
    status: str
    """`running`, how the child has ended, or `too_many`."""
    output: str = "null"
    reason: str | None = None
    error: str | None = None


def start_or_follow(attempt: Attempt[Step], call: str, input: str, most: int) -> Delegation:
    """Start the call's child unless it has one, and see how it stands. It is safe to do again."""
    stores = attempt.worker.stores
    result, child = stores.todos.start_child(attempt.claim, [input], call=call, most=most)
    if result == "rejected":
        raise LeaseLost
    if result == "too_many":
        return Delegation(result)
    if answer := attempt.storage.read(f"answer:{child}")[0]:
        return Delegation("done", answer)
    history = History(stores)
    try:
        run = history.snapshot(child)
    except NotFoundError:
        return Delegation("cancelled")
    header = run.header
    if header.phase != "ended":
        return Delegation("running")
    if header.is_abandoned and header.status == "cancelled":  # Its parent has been retried.
        with suppress(ConflictError):
            RunControl(stores, history).reopen(child)
        return Delegation("running")
    reason = run.todo(header.failed_step).reason if header.failed_step else None
    output = run.fields.get(f"output:{header.result}", "null")
    return Delegation(header.status, output, reason, header.error)
