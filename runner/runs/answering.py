"""Answering an approval."""

from functools import partial

from runner.common.actors import attribution, check_note
from runner.common.errors import ConflictError
from runner.common.masking import Secrets
from runner.common.text import storable
from runner.runs.approvers import check_may_answer
from runner.runs.auditing import current_change
from runner.runs.descriptions import decide_command
from runner.runs.history import History
from runner.runs.inspection import check_step
from runner.runs.stores import Stores
from runner.state.snapshot import Todo


def answer(
    stores: Stores, run: str, step: str, approved: bool, note: str | None, attempt: int | None
) -> None:
    history, by = History(stores), attribution(stores.settings.user)
    run, step = history.locate(run, step)
    header = history.header(run)
    check_may_answer(by.who, check_step(history.workflow(header), step))
    note = check_note(note) or by.note or note
    note = note and storable(Secrets().mask(note))
    if change := current_change():
        change.also_under.add(f"run:{run}")
        change.add_details(question=stores.todos.todo(run, step).question)
    stores.recovery.check()
    # The version is the one whose approvers were checked.
    decide = partial(stores.todos.decide, run, step, by=by.who, version=header.version)
    while answered := decide(approved, note, attempt):
        stores.checkpointer.save(run)
        if any(one.is_answered for one in history.todo(run, step).attempts[answered - 1 :]):
            return
        attempt = answered  # Redis has lost the answer.
    reason = _why_not(run, step, history.snapshot(run).todo(step))
    raise ConflictError(f'step "{step}" of run {run} {reason}')


def _why_not(run: str, step: str, todo: Todo) -> str:
    if todo.question:
        return (
            "has asked anew, and that answer may be to its earlier question. It now asks: "
            f"{todo.question}\nTo answer that, give the attempt: "
            f"`{decide_command(run, step, len(todo.attempts))}`"
        )
    if todo.reason == "expired":
        return f"has timed out, which counts as a refusal; `briefrun retry {run}` asks again"
    if todo.attempts and (given := todo.attempts[-1].answer) and given.by:
        verb = "approved" if given.approved else "refused"
        return f"is not waiting for approval: {given.by} has {verb} it"
    return "is not waiting for approval"
