"""Deciding which results go to the blob store, and where a worker may put them."""

import logging
import socket
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runner.blobs.blob_store import SHARE_IT
from runner.blobs.run_blobs import NOT_WORTH_A_BLOB, RunBlobs
from runner.common.errors import InputError, UnreachableError
from runner.common.references import decode
from runner.common.wording import listing
from runner.execution.lease import retry_until_reachable
from runner.runs.starting import encode_input
from runner.runs.stores import Stores
from runner.state.claimed import Outcome
from runner.state.hash_storage import LeaseLost
from runner.state.snapshot import Todo
from runner.workflow import Step, Workflow

if TYPE_CHECKING:
    from runner.execution.attempt import Attempt

KEEP_TRYING = 600
"""Seconds for which a worker holds on to a result while the blob store cannot be reached."""
_TRUSTED_FOR = 5

logger = logging.getLogger("briefrun.worker")


class BlobFolders:
    """Each installation has its own folder, so that it never prunes the blobs of another."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._installation, self._checked_until = "", 0.0

    def of_run(self, run: str) -> str:
        if time.monotonic() >= self._checked_until:
            retry_until_reachable(self._check)
        return f"{self._installation}/{run}"

    def _check(self) -> None:
        stores = self._stores
        if not stores.settings.blob_url:
            hosts = {worker.host for worker in stores.worker_registry.serving()}
            if others := sorted(hosts - {socket.gethostname()}):
                raise InputError(
                    "a file or a large result needs the blob store, which is a folder on "
                    f"{socket.gethostname()} that the workers on {listing(others)} cannot read. "
                    f"{SHARE_IT}, and retry"
                )
            stores.settings.make_home()
        bound = stores.server.send("GET", stores.server.key("database"))
        self._installation = bound or stores.database.identity
        self._checked_until = time.monotonic() + _TRUSTED_FOR


def with_stored_output(outcome: Outcome, attempt: "Attempt[Step]") -> Outcome:
    """Move the output to the blob store if Redis has no room for it."""
    room = _room_for(outcome, attempt)
    if len(outcome.output) <= room:
        return outcome
    blobs, give_up_at = attempt.worker.blobs_of(attempt.claim.run), time.monotonic() + KEEP_TRYING
    while True:
        try:
            return replace(outcome, output=blobs.stored(outcome.output, room))
        except UnreachableError as error:
            if attempt.lease.is_lost:
                raise LeaseLost from None
            if time.monotonic() > give_up_at:
                raise InputError(f"its result could not be stored: {error}") from None
            logger.warning("%s/%s: %s; trying again", attempt.claim.run, attempt.claim.step, error)
            time.sleep(2)


def input_from_run(blobs: RunBlobs, workflow: Workflow, input: Any) -> tuple[str, str]:
    """Check the input that one run gives another. Returns it as it is to be stored, and whole."""
    settings = blobs.store.settings
    room = settings.max_payload_bytes
    limits = settings.model_copy(update={"max_payload_bytes": max(room, settings.max_value_bytes)})
    sealed = blobs.secrets.seal(whole := encode_input(workflow, input, limits))
    if len(sealed) <= room:
        return sealed, sealed
    return stored_input(blobs, decode(whole), "its input", room), sealed


def stored_input(blobs: RunBlobs, input: Any, what: str, room: int) -> str:
    """The input of a run. Its parts are stored one by one, as several runs may share them."""

    def stored(value: Any, depth: int) -> str:
        text = blobs.secrets.seal(blobs.encode(value, what))
        if len(text) <= room or type(value) is not dict or len(value) > 100 or not depth:
            return blobs.stored(text, room)
        parts = (
            f"{blobs.secrets.seal(blobs.encode(name, what))}:{stored(part, depth - 1)}"
            for name, part in value.items()
        )
        return f"{{{','.join(parts)}}}"

    return stored(input, 2)


def _room_for(outcome: Outcome, attempt: "Attempt[Step]") -> int:
    step, claim, limits = attempt.step, attempt.claim, attempt.worker.settings
    together = limits.max_results_bytes
    is_collected = step.repeat and step.repeat.collect and not outcome.round
    is_from_call = step.kind in ("tool", "agent") and not is_collected
    room = limits.max_payload_bytes if is_from_call else max(together, limits.max_payload_bytes)
    if len(outcome.output) <= NOT_WORTH_A_BLOB:
        return room
    if outcome.round == "keep" and claim.todo.rounds:
        return min(room, together - claim.todo.rounds.bytes)
    # An item that is within its share of the room need not ask how much the others have taken.
    if claim.item and len(outcome.output) > together // claim.item.total:
        parent = attempt.storage.read(f"todo:{claim.item.parent}")[0]
        items = Todo.model_validate_json(parent or "{}").items
        return min(room, together - (items.bytes if items else 0))
    return room
