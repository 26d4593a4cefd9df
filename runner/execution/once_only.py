"""Putting the beginning of a call into SQL, where losing Redis must not make us forget it.

That is so for an at-most-once call, for one that can be undone, and for an undo.
"""

from runner.common.errors import UnreachableError
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.state.hash_storage import LeaseLost
from runner.workflow import Step


def save_before_call(attempt: Attempt[Step], *other_runs: str) -> Result | None:
    """`None` if the call may be made. Otherwise the step is queued again, to free its slot."""
    stores = attempt.worker.stores
    try:
        stores.checkpointer.save(attempt.claim.run, *other_runs)
        is_saved = stores.claims.is_current(attempt.claim)
    except UnreachableError as error:
        waits = f"the call waits until its beginning can be stored: {error}"
        return Result("declined", error=waits, harmless=True)
    if not is_saved:
        raise LeaseLost
    return None
