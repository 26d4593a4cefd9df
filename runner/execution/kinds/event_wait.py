"""Taking an event from the inbox, or beginning to wait for one. `announce.lua` ends the wait."""

from runner.common.errors import InputError, UnreachableError
from runner.common.references import decode
from runner.common.text import storable
from runner.common.wording import format_duration, quoted, spell_place
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Result
from runner.execution.lease import retry_until_reachable
from runner.state.topics import Listener, topic_of
from runner.workflow import render
from runner.workflow.kinds.event_wait import EventWaitStep
from runner.workflow.names import key_text
from runner.workflow.schemas import Schema


def execute(attempt: Attempt[EventWaitStep]) -> Result:
    step, todo, worker = attempt.step, attempt.claim.todo, attempt.worker
    try:
        key = key_text(render(step.wait_for.key, attempt.scope))
    except ValueError as error:
        raise InputError(f"the key {step.wait_for.key} {error}") from None
    if worker.mask(key) != key:
        raise InputError(f"the key {step.wait_for.key} holds a secret, and a key is stored")
    began, now = todo.attempts[todo.attempts_forgiven].started_at, todo.attempts[-1].started_at
    due = step.timeout and began + round(step.timeout * 1000)
    try:
        data = _take(attempt, key, began - round(worker.settings.keep_events * 1000), due)
    except UnreachableError as error:
        return Result("declined", error=f"the inbox cannot be read: {error}", harmless=True)
    awaited = f"event {quoted(step.wait_for.event)} with the key {quoted(key)}"
    if data is not None:
        return _checked(data, step, awaited)
    if due and now >= due:
        late = f"no {awaited} came within {format_duration(step.timeout or 0)}"
        return Result("failed", error=late, permanent=True, reason="no_event", harmless=True)
    return Result("waiting", reason="event", harmless=True, due_in=due and (due - now) / 1000)


def _take(attempt: Attempt[EventWaitStep], key: str, since: int, until: float | None) -> str | None:
    """The data of the first event from that period that the run has not taken."""
    stores, name = attempt.worker.stores, attempt.step.wait_for.event
    listener = Listener(stores.server, attempt.claim, topic_of(name, key), retry_until_reachable)
    while True:
        after, taken = listener.listen()
        if taken:
            if (data := stores.inbox.data_of(taken)) is None:
                raise InputError("the event that it took is no longer kept")
            return data
        event = stores.inbox.next_after(name, key, after, since, until)
        if event is None or listener.take(event.number, after):
            return event and event.data


def _checked(data: str, step: EventWaitStep, awaited: str) -> Result:
    schema = step.output_schema
    for place, problem in Schema(schema).mismatches(decode(data)) if schema else ():
        where = f" at {spell_place(place)}" if place else ""
        error = f"the {awaited} does not fit outputSchema{where}: {problem}"
        return Result("failed", error=storable(error), permanent=True, harmless=True)
    return Result("done", data, harmless=True)
