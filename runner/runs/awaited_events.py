"""Sending a step the event that it waits for."""

from collections.abc import Iterator
from typing import Any

from runner.common.errors import StaleError
from runner.common.guards import Guard
from runner.common.json_output import jsonable
from runner.common.wording import listing, quoted
from runner.records.trigger_store import event_source
from runner.runs.handle import Run, RunServices
from runner.runs.inbox import Inbox
from runner.state.run_views import AwaitedEvent, InboxEvent
from runner.state.topics import listeners, topic_of
from runner.workflow.values import digest_of

MOST_COUNTED = 2000


def send_to_step(services: RunServices, run: Run, step: str, data: Any, guard: Guard) -> InboxEvent:
    state, subject = run.step(step, limit=1), f"step {quoted(step)} of run {run.id}"
    if not (awaited := state.waits_for):
        raise StaleError(f"{subject} is not waiting for an event now, so none was sent")
    since = state.attempts[-1].started_at
    guard.check(subject, jsonable(state) | {"waitingSince": since})
    guard.ask(
        f"Send {awaited.event} with the key {quoted(awaited.key)}?",
        _others_affected(services, awaited, *services.history.locate(run.id, step)),
    )
    # One wait has one id, so that of two who send at the same moment, only one does.
    id = digest_of([run.id, step, since.isoformat()])[:20]
    event = Inbox(services.stores).send(awaited.event, awaited.key, data, id)
    if event.is_repeat:
        raise StaleError(f"{subject} has just been sent its event, so no other was sent")
    return event


def _others_affected(
    services: RunServices, awaited: AwaitedEvent, run: str, step: str
) -> Iterator[str]:
    stores = services.stores
    waiting = listeners(stores.server, topic_of(awaited.event, awaited.key), MOST_COUNTED)
    headers = stores.todos.headers([run, *{id for id, _ in waiting}])
    owners = {id: one.place.run if one.place else id for id, one in headers.items()}
    others = [owners.get(one[0], one[0]) for one in waiting if one != (run, step)]
    at_least = "At least " if len(waiting) == MOST_COUNTED else ""
    if count := len(set(others) - {owners.get(run)}):
        runs = "other run waits" if count == 1 else "other runs wait"
        yield f"{at_least}{count:,} {runs} for the same name and key, and will get it too."
    if count := others.count(owners.get(run, run)):
        steps = "other step of this run waits" if count == 1 else "other steps of this run wait"
        yield f"{at_least}{count:,} {steps} for it, and may take it instead."
    with stores.triggers.reading() as tables:
        triggers = tables.listening_to([event_source(awaited.event)])
    if names := [trigger.name for trigger in triggers if not trigger.paused]:
        yield f"It also reaches the trigger{'s' if names[1:] else ''} {listing(names)}."
