"""The methods of `client.triggers`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from runner.authoring.sources import TypedInput
from runner.client.starter_changes import Change, definition_of, spec_after
from runner.common.errors import ConflictError, InputError, NotFoundError
from runner.common.guards import UNGUARDED, Guard
from runner.common.masking import Secrets, mask_marks
from runner.common.references import decode
from runner.common.wording import choices, quoted
from runner.records.tables import DeliveryRow, TriggerRow
from runner.records.trigger_store import TriggerTables, outcome_of
from runner.runs import version_pins
from runner.runs.auditing import audited_in_sql
from runner.runs.handle import RunServices
from runner.runs.preflight import Preflight
from runner.state.run_views import moment
from runner.triggers import trigger_consequences, trigger_editing
from runner.triggers.receiving import WebhookReceiver
from runner.triggers.trigger_spec import TriggerSpec
from runner.triggers.trigger_views import Delivery, Receipt, Trigger
from runner.workflow.templates import is_expression

MOST_LISTED = 1000
_QUEUED = ("new", "waiting", "starting")
_OUTCOMES = ("queued", "started", "sent", "skipped", "failed")
_SKIP_DETAILS = {"paused": "the trigger was paused", "removed": "the trigger was removed"}


class Triggers:
    """The methods for triggers, which you reach as `client.triggers`."""

    def __init__(self, services: RunServices, preflight: Preflight) -> None:
        self._services, self._stores, self._preflight = services, services.stores, preflight
        self._secrets = Secrets()
        self._receiver = WebhookReceiver(self._stores, self._secrets)

    @audited_in_sql("trigger.add", "workflow", "event", "after", "webhook", "send")
    def add(
        self,
        name: str,
        workflow: str | None = None,
        *,
        event: str | None = None,
        after: str | None = None,
        outcomes: str | Sequence[str] | None = None,
        webhook: str | None = None,
        secret: str | Sequence[str] | None = None,
        when: str | None = None,
        input: Any = None,
        send: str | None = None,
        key: str | int | None = None,
        data: Any = None,
        debounce: float | str | None = None,
        debounce_key: str | None = None,
        debounce_limit: float | str | None = None,
        replace: bool = True,
        guard: Guard = UNGUARDED,
    ) -> Trigger:
        """Create a trigger, or replace the one that has this name.

        Give one source: the name of an `event`; a workflow to follow `after`, with its `outcomes`
        if not just `done`; or a `webhook` scheme, which is `standard`, `github` or `stripe`, with
        the name of its `secret`. Then give either a `workflow` to start with `input`, or an event
        to `send` with `key` and `data`. Those last four, `when` and `debounce_key` may hold
        templates. Repeating the same call changes nothing, and a paused trigger stays paused.
        With `replace=False`, a different trigger of this name raises `ConflictError`.
        """
        given = {"event": event, "after": after, "outcomes": outcomes, "webhook": webhook}
        given |= {"secret": secret, "when": when, "workflow": workflow, "input": input}
        more = {"send": send, "key": key, "data": data, "debounce": debounce}
        more |= {"debounce_key": debounce_key, "debounce_limit": debounce_limit}
        return self._save("replace" if replace else "create", name, workflow, given | more, guard)

    @audited_in_sql("trigger.edit")
    def edit(self, name: str, /, *, guard: Guard = UNGUARDED, **changes: Any) -> Trigger:
        """Change some of a trigger's settings, and keep the others.

        They are named as in `add`, and `None` takes one away.
        """
        with self._stores.triggers.reading() as tables:
            workflow = TriggerSpec.from_json(tables.get(name).spec).workflow
        return self._save("edit", name, changes.get("workflow", workflow), changes, guard)

    def get(self, name: str) -> Trigger:
        """Return a trigger, with its latest delivery."""
        with self._stores.triggers.reading() as tables:
            return self._trigger_views(tables, [tables.get(name)])[0]

    @audited_in_sql("trigger.remove")
    def remove(self, name: str, *, guard: Guard = UNGUARDED) -> None:
        """Remove a trigger. Its queued deliveries are skipped, and its runs continue."""
        self._settled_time()
        with self._editing(name, guard) as tables:
            row = tables.get(name)
            effects = trigger_consequences.of_removing(tables, row)
            guard.ask(f"Remove the trigger {name}?", effects, tables.queue_marks(name))
            trigger_editing.remove(tables, row)

    @audited_in_sql("trigger.pause")
    def pause(self, name: str, *, guard: Guard = UNGUARDED) -> Trigger:
        """Have a trigger skip its deliveries, the queued ones too, until it is resumed."""
        self._settled_time()
        with self._editing(name, guard) as tables:
            trigger_editing.pause(tables, tables.get(name))
        return self.get(name)

    @audited_in_sql("trigger.resume")
    def resume(self, name: str, *, guard: Guard = UNGUARDED) -> Trigger:
        """Let a paused trigger fire again. What it skipped stays so, unless you `retry` that."""
        self._settled_time()
        with self._editing(name, guard) as tables:
            tables.get(name).paused = False
        return self.get(name)

    def deliveries(
        self,
        name: str | None = None,
        *,
        outcome: str | None = None,
        limit: int = 20,
        before: int | None = None,
    ) -> list[Delivery]:
        """List the deliveries of one trigger or of all, newest first, with what became of each.

        `outcome` is `queued`, `started`, `sent`, `skipped` or `failed`. To get the next page, pass
        the `number` of the last delivery in this one as `before`.
        """
        if not 1 <= limit <= MOST_LISTED + 1:
            raise InputError(f"the limit must be from 1 to {MOST_LISTED:,}, not {limit}")
        if outcome is not None and outcome not in _OUTCOMES:
            raise InputError(
                f"no outcome {quoted(outcome)}.{choices(outcome, _OUTCOMES, 'Outcomes')}"
            )
        states = _QUEUED if outcome == "queued" else [outcome] if outcome else []
        self._settled_time()
        with self._stores.triggers.reading() as tables:
            if name is not None and not (name.isprintable() and tables.latest(name, 1)):
                tables.get(name)  # A misspelt name should raise, not give an empty list.
            return self._delivery_views(tables.latest(name, limit, states, before))

    @audited_in_sql("trigger.retry", "numbers")
    def retry(
        self,
        name: str,
        numbers: Sequence[int] = (),
        *,
        paused: bool = False,
        guard: Guard = UNGUARDED,
    ) -> list[int]:
        """Queue deliveries again, under the trigger as it is now, and return their numbers.

        It takes all the trigger's failed deliveries; or those that were skipped while it was
        `paused`; or just those with these `numbers`, which may have been skipped for any reason.
        """
        if numbers and paused:
            raise InputError("give either the numbers of deliveries, or ask for the paused ones")
        if len(numbers) > MOST_LISTED:
            raise InputError(f"give at most {MOST_LISTED:,} numbers, not {len(numbers):,}")
        now = self._settled_time()
        with self._editing(name, guard) as tables:
            if (trigger := tables.get(name)).paused:
                raise ConflictError(f"{name} is paused; first `briefrun trigger resume {name}`")
            for number in numbers:
                _check_retryable(tables, name, number)
            return tables.queue_again(trigger, now, numbers, "paused" if paused else None)

    def receive(self, name: str, headers: Mapping[str, str], body: bytes) -> Receipt:
        """Hand a request to a webhook trigger, as the web server does at `/hooks/NAME`.

        Give the body exactly as it came. It returns once the webhook is stored. If the signature
        does not hold or a limit is passed, it raises an `InputError` with a fitting `http_status`.
        """
        return self._receiver.receive(name, headers, body)

    def _save(
        self, change: Change, name: str, workflow: str | None, given: dict[str, Any], guard: Guard
    ) -> Trigger:
        stores, input = self._stores, given.get("input")
        if workflow is not None:
            found = self._preflight.fitting(stores.versions.find(workflow))
            version_pins.pin_versions(found, stores)
            if isinstance(input, TypedInput):
                is_one = not input.pairs and is_expression(input.whole)
                given["input"] = input.whole if is_one else input.read(found, stores.settings)
        elif isinstance(input, TypedInput):
            given["input"] = input.whole or input.pairs or None
        now = self._settled_time()
        with self._editing(name, guard) as tables:
            row = tables.get(name) if change == "edit" else tables.find(name)
            spec = spec_after(change, TriggerSpec, row, given, stores.settings, guard)
            if row:
                trigger_editing.check(tables, spec, stores.settings)  # Before any question.
                effects = trigger_consequences.of_changing(tables, row, spec)
                guard.ask(f"Change the trigger {name}?", effects, tables.queue_marks(name))
            trigger_editing.save(stores, tables, name, spec, now)
        return self.get(name)

    @contextmanager
    def _editing(self, name: str, guard: Guard) -> Iterator[TriggerTables]:
        """A transaction in which the trigger, if there is one, is as the guard expects."""
        if guard.expect:
            self._stores.recovery.check()  # Within the transaction, Redis could not be restored.
        with self._stores.triggers.editing() as tables:
            if guard.expect and (row := tables.find(name)):
                guard.check(f"the trigger {name}", self._trigger_views(tables, [row])[0])
            yield tables

    def _settled_time(self) -> int:
        """The time, once the runs that have ended so far have reached their triggers."""
        self._stores.bind_database()
        self._stores.checkpointer.save_all()
        return self._stores.monitor.now()

    def _delivery_views(self, rows: Sequence[DeliveryRow]) -> list[Delivery]:
        statuses = self._services.history.statuses([row.run for row in rows if row.run])
        return [
            Delivery(
                at=moment(row.at),
                source=next(iter(json.loads(row.spec).keys() & {"event", "after", "webhook"})),
                outcome=outcome_of(row),
                detail=row.detail or _SKIP_DETAILS.get(row.reason or ""),
                run_status=row.run and statuses.get(row.run, "pruned"),
                due_at=moment(row.due_at),
                data=decode(mask_marks(row.scope))["data"],
                **row.model_dump(
                    include={"number", "trigger", "cause", "reason", "run", "repeats", "hops"}
                ),
            )
            for row in rows
        ]

    def _trigger_views(self, tables: TriggerTables, rows: Sequence[TriggerRow]) -> list[Trigger]:
        latest = [delivery for row in rows for delivery in tables.latest(row.name, 1)]
        lasts = {view.trigger: view for view in self._delivery_views(latest)}
        has_worker = any(not worker.temporary for worker in self._stores.worker_registry.serving())
        warnings = [] if has_worker else [trigger_editing.NO_WORKER]
        failures, views = tables.failures(), []
        self._secrets.refresh()
        for row in rows:
            spec = TriggerSpec.from_json(row.spec)
            views.append(
                Trigger(
                    name=row.name,
                    words=_in_words(row.name, spec),
                    outcomes=list(spec.outcomes) if spec.after else None,
                    path=f"/hooks/{row.name}" if spec.webhook else None,
                    secret_faults=trigger_editing.secret_faults(spec, self._secrets),
                    definition=definition_of(row),
                    paused=row.paused,
                    declared_by="apply" if row.applied else None,
                    last=lasts.get(row.name),
                    failed=failures.get(row.name, 0),
                    warnings=[*warnings, *trigger_editing.secret_warnings(spec, self._secrets)],
                    **spec.model_dump(exclude={"outcomes"}),
                )
            )
        return views

    # Defined last, because below this point the name would hide the built-in `list`.
    def list(self, limit: int | None = None, after: str = "") -> list[Trigger]:
        """List the triggers in order of their names, beginning after the name `after`."""
        if not after.isprintable():
            raise InputError(f"{after!r} is not the name of a trigger")
        with self._stores.triggers.reading() as tables:
            return self._trigger_views(tables, tables.all(limit, after))


def _check_retryable(tables: TriggerTables, trigger: str, number: int) -> None:
    row = tables.delivery(number) if 0 < number < 2**63 else None
    if row is None or row.trigger != trigger:
        raise NotFoundError(f"the trigger {trigger} has no delivery {number}")
    if row.state not in ("skipped", "failed"):
        state = "is queued" if row.state in _QUEUED else f"was {row.state}"
        raise ConflictError(f"delivery {number} {state}; only a skipped or failed one is retried")


def _in_words(name: str, spec: TriggerSpec) -> str:
    action = f"starts {spec.workflow}" if spec.workflow else f"sends {spec.send}"
    if spec.after:
        return f"{action} when a run of {spec.after} ends as {' or '.join(spec.outcomes)}"
    if spec.event:
        return f"{action} on the event {spec.event}"
    return f"{action} on a {spec.webhook} webhook at /hooks/{name}"
