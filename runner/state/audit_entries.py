"""An entry of the audit log. That of a start waits in its run's hash until a checkpoint."""

import json
import secrets
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from runner.common.actors import Face
from runner.state.change_log import Changes
from runner.state.run_views import View, milliseconds

FIELD = "entry"
"""`start.lua` writes it, and `confirm_saved.lua` erases it."""
KINDS = ("run", "runs", "workflow", "schedule", "trigger", "event", "token", "mode", "conversation")
"""Those of subjects. `runs:NAME` stands for all the runs of a workflow."""


class AuditEntry(View):
    """A change that someone has made."""

    id: str
    """Ids sort by time. To get the next page of a list, pass the last one as `before`."""
    at: datetime
    who: str
    via: str | None = None
    """The user whose program acted on behalf of `who`, if one did."""
    face: Face
    action: str
    """What was done, such as `run.retry` or `schedule.pause`."""
    subject: str | None = None
    """What it was done to, as `KIND:NAME`, if that is one thing."""
    details: dict[str, Any]
    note: str | None = None
    confirmed: bool = True
    """If false, the change is under way, or was cut short and may or may not have been made."""


def first_id_at(time: datetime) -> str:
    return f"{max(milliseconds(time), 0) * 1000:015x}"


def new_stamp() -> dict[str, Any]:
    """The `id` and the `at` of a new entry's row."""
    microseconds = time.time_ns() // 1000
    return {"id": f"{microseconds:015x}{secrets.token_hex(4)}", "at": microseconds // 1000}


def take_from(runs: Iterable[Changes]) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Remove the rows that new runs carry, and give each with its subjects.

    The runs of a bulk start all have the same, so that none of them reaches SQL without it.
    """
    for run in runs:
        if text := run.fields.pop(FIELD, None):
            row, own = json.loads(text), f"run:{run.header.id}"
            yield row | {"subject": row["subject"] or own}, [own, f"runs:{run.header.workflow}"]
