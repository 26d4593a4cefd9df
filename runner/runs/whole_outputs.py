"""Reading all of the output of a run or a step."""

from typing import Any

from runner.common.errors import ConflictError, NotFoundError
from runner.common.wording import quoted
from runner.runs.history import History
from runner.runs.inspection import state_of
from runner.workflow.templates.data import MissingError, look_up


def output_of(history: History, run: str, step: str | None, part: str) -> Any:
    status: str
    if step is None:
        header = (snapshot := history.snapshot(run)).header
        subject, id, status = f"run {run}", header.result, header.status
        has_output = status == "done"
    else:
        within, id = history.locate(run, step)
        snapshot = history.snapshot(within)
        state = state_of(snapshot, history.workflow(snapshot.header), id, None, 0, 0)
        subject, status = f'step "{step}" of run {run}', state.status
        is_tolerated = status == "failed" and snapshot.todo(id).tolerated
        has_output = bool(status == "done" or is_tolerated or state.shown_output is not None)
    if not has_output:
        raise ConflictError(f"{subject} has no output, as its status is {status}")
    value = history.blobs.whole(snapshot.fields.get(f"output:{id}", "null"))
    try:
        for key in part.split(".") if part else ():
            is_index = isinstance(value, list) and key.isdecimal() and len(key) < 20
            if isinstance(value, bytes):
                raise MissingError("it is bytes")
            value = look_up(value, int(key) if is_index else key)
    except MissingError as error:
        raise NotFoundError(f"the output of {subject} has no {quoted(part)}: {error}") from None
    return value
