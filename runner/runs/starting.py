"""Starting runs: many at a time, or exactly once for a key or a tick."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from runner.common.errors import ConflictError, InputError, UnreachableError
from runner.common.settings import Limits, parse_duration
from runner.common.wording import describe
from runner.runs import version_pins
from runner.runs.history import History
from runner.runs.hops import hops_of_caller
from runner.runs.last_success import last_success
from runner.runs.stores import Stores
from runner.state.plan import Plan
from runner.state.run_views import milliseconds, moment
from runner.state.snapshot import TickFields, input_scope
from runner.state.todo_store import Started, StartOptions
from runner.state.turns import turn_of
from runner.workflow import Workflow, check_input, encode_value
from runner.workflow.names import LONGEST_KEY

if TYPE_CHECKING:
    from runner.records.versions import Version  # A worker starts without SQL.

MOST_UNSAVED = 500

MoreHeader = Mapping[str, object]
"""Further fields for the header of a new run, as Redis spells them."""


def check_key(key: str) -> None:
    if not (isinstance(key, str) and 0 < len(key) <= LONGEST_KEY and key.isprintable()):
        raise InputError(f"a key is text of 1 to {LONGEST_KEY} printable characters")


def check_runnable(version: "Version") -> None:
    if version.status == "rejected":
        raise ConflictError(
            f"{version} was rejected; `briefrun workflow approve {version}` lets it run again"
        )


def check_approved(version: "Version") -> None:
    check_runnable(version)
    if version.status == "draft":
        raise ConflictError(f"{version} is a draft; first `briefrun workflow approve {version}`")


def encode_input(workflow: Workflow, input: Any, limits: Limits) -> str:
    text = encode_value(check_input(workflow, input, limits), limits, "the run's input")
    turn_of(workflow, text)  # So that an input with no key is refused before any run starts.
    return text


def timing(
    priority: int | None, at: datetime | str | None, delay: timedelta | float | str | None
) -> MoreHeader:
    """Check when, and how urgently, a run is to go. A time with no offset is in UTC."""
    if priority is not None and not (type(priority) is int and -100 <= priority <= 100):
        raise InputError(f"a priority is a whole number from -100 to 100, not {describe(priority)}")
    header: dict[str, object] = {} if priority is None else {"priority": priority}
    if at is not None and delay is not None:
        raise InputError("give either a time to start at or a delay, not both")
    if delay is not None:
        try:
            seconds = parse_duration(
                delay.total_seconds() if isinstance(delay, timedelta) else delay
            )
        except ValueError as error:
            raise InputError(f"the delay: {error}") from None
        at = datetime.now(UTC) + timedelta(seconds=seconds)
    if at is not None:
        start = milliseconds(time := _read_time(at))
        header |= {"startAt": start, "time": start, "scheduledFor": time.isoformat()}
    return header


def _read_time(at: datetime | str) -> datetime:
    with suppress(ValueError, TypeError):
        time = at if isinstance(at, datetime) else datetime.fromisoformat(at)
        if 1970 < time.year < 9999:
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    raise InputError(
        f"{describe(str(at))} is not a time to start at, such as 2030-01-31T02:00+01:00"
    )


class RunStarter:
    def __init__(self, stores: Stores, history: History) -> None:
        self._stores, self._history = stores, history
        self._plan = lru_cache(maxsize=64)(
            lambda *version: Plan(stores.versions.workflow(*version))
        )

    def start(
        self, version: "Version", inputs: Sequence[str], header: MoreHeader | None = None
    ) -> list[str]:
        plan, todos = self._plan(version.name, version.version), self._stores.todos
        start_options = self._start_options(version, plan, header)
        groups = [(inputs, start_options)]
        if plan.reads_last:
            lasts = (self._last_success(plan, one) for one in inputs)
            pairs = zip(inputs, lasts, strict=True)
            groups = [([one], start_options._replace(last=last)) for one, last in pairs]
        ids = []
        for some, options in groups:
            for started in todos.start(plan, version.version, some, options):
                ids += started.ids
                self._help_to_save(started)
        return ids

    def _help_to_save(self, started: Started) -> None:
        """Runs can be started faster than they can be copied, so a bulk start does its share."""
        with suppress(UnreachableError):  # They have started, so the caller must hear of them.
            if started.is_unattended:
                self._stores.checkpointer.save(*started.ids)
            elif len(started.ids) > 1 and started.unsaved > MOST_UNSAVED:
                self._stores.checkpointer.save_oldest()

    def start_keyed(
        self, version: "Version", input: str, key: str, header: MoreHeader | None = None
    ) -> str:
        """Returns the run that has this key, and creates it if there is none."""
        plan = self._plan(version.name, version.version)
        start_options = self._start_options(version, plan, header)._replace(
            last=self._last_success(plan, input)
        )
        run, is_new = self._start_once(version, input, key, start_options)
        if not is_new:
            self._check_same_input(run, plan.workflow, input, key)
        return run

    def start_tick(
        self, version: "Version", input: str, last: str, origin: TickFields, replaced: int = 0
    ) -> str:
        """Returns the tick's run, and creates it if there is none.

        A tick gets another only if the number of its runs that were `replaced` goes up.
        """
        key = f"schedule:{origin.schedule}@{moment(origin.tick).isoformat()}"
        key += f"#{replaced + 1}" if replaced else ""
        plan = self._plan(version.name, version.version)
        pins = None if origin.error else version_pins.pin_versions(plan.workflow, self._stores)
        start_options = StartOptions(last if plan.reads_last else None, pins, origin)
        return self._start_once(version, input, key, start_options)[0]

    def start_delivery(self, version: "Version", input: str, key: str, hops: int) -> str:
        """Returns the run of a trigger's delivery, and creates it if there is none."""
        plan = self._plan(version.name, version.version)
        start_options = self._start_options(version, plan, {"hops": hops})._replace(
            last=self._last_success(plan, input), try_out=False
        )
        return self._start_once(version, input, key, start_options)[0]

    def run_with_key(self, workflow: str, key: str) -> str | None:
        """The run that has this key, once SQL has it too."""
        run, lock = self._stores.todos.lock_name(name := f"{workflow}/{key}")
        if lock:
            self._stores.todos.unlock_name(name)
            return self._stores.archive.id_of_key(workflow, key)
        return run if run and self._history.saved_header(run) else None

    def _start_once(
        self, version: "Version", input: str, key: str, start_options: StartOptions
    ) -> tuple[str, bool]:
        todos, plan = self._stores.todos, self._plan(version.name, version.version)
        name = f"{version.name}/{key}"
        while True:
            run, lock = todos.lock_name(name)
            if lock and (run := self._stores.archive.id_of_key(version.name, key)):
                todos.unlock_name(name)
                return run, False
            if lock:
                run = todos.start_keyed(plan, version.version, input, key, lock, start_options)
            if run and self._history.saved_header(run):
                return run, bool(lock)

    def _start_options(
        self, version: "Version", plan: Plan, header: MoreHeader | None
    ) -> StartOptions:
        pins = version_pins.pin_versions(plan.workflow, self._stores) if plan.has_children else None
        if hops := hops_of_caller(self._stores):
            header = {"hops": hops, **(header or {})}
        return StartOptions(pins=pins, try_out=not version.is_released, header=header or {})

    def _last_success(self, plan: Plan, input: str) -> str | None:
        return (
            last_success(self._stores, input_scope(plan.workflow.name, input))
            if plan.reads_last
            else None
        )

    def _check_same_input(self, run: str, workflow: Workflow, input: str, key: str) -> None:
        snapshot = self._history.snapshot(run)
        try:
            # A later version may have other defaults, which must not make the same input differ.
            stored = encode_input(workflow, snapshot.input, self._stores.settings)
        except InputError:
            stored = snapshot.fields["input"]
        if _canonical(stored) != _canonical(input):
            raise ConflictError(
                f'key "{key}" belongs to run {run}, which has a different input; use another key'
            )


def _canonical(text: str) -> str:
    return json.dumps(json.loads(text), sort_keys=True)
