"""Starting, retrying, skipping, cancelling and approving runs, whether live or archived."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from runner.common.errors import ConflictError, InputError, NotFoundError, UnreachableError
from runner.common.masking import Secrets, keep_marks
from runner.common.settings import Limits
from runner.common.text import storable
from runner.runs import version_pins
from runner.runs.descriptions import decide_command
from runner.runs.history import History
from runner.runs.inspection import check_item, check_step
from runner.runs.last_success import last_success
from runner.runs.stores import Stores
from runner.state.plan import START, Plan
from runner.state.retrying import reopen
from runner.state.run_views import milliseconds, moment, time_of
from runner.state.snapshot import ENDED, Header, TickFields, Todo, input_scope, schedule_scope
from runner.state.todo_store import Started, StartOptions
from runner.workflow import Workflow, check_input, encode_value

if TYPE_CHECKING:
    from runner.records.versions import Version  # A worker starts without SQL.

LONGEST_KEY = 256
LONGEST_NOTE = 10_000
MOST_UNSAVED = 500

StartAfresh = Callable[[Header, int | None], tuple["Version", str]]
"""Gives the version and input to use when retrying a tick whose run could not start."""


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
    return encode_value(check_input(workflow, input, limits), limits, "the run's input")


class RunControl:
    def __init__(
        self, stores: Stores, history: History, start_afresh: StartAfresh | None = None
    ) -> None:
        self._stores, self._start_afresh = stores, start_afresh
        self._history = history
        self._plan = lru_cache(maxsize=64)(self._load_plan)

    def start(self, version: "Version", inputs: Sequence[str]) -> list[str]:
        plan, todos = self._plan(version.name, version.version), self._stores.todos
        start_options = self._start_options(version, plan)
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
            if started.is_unattended or (len(started.ids) > 1 and started.unsaved > MOST_UNSAVED):
                self._stores.checkpointer.save(*started.ids)

    def start_keyed(self, version: "Version", input: str, key: str) -> str:
        """Returns the run that has this key, and creates it if there is none."""
        plan = self._plan(version.name, version.version)
        start_options = self._start_options(version, plan)._replace(
            last=self._last_success(plan, input)
        )
        run, is_new = self._start_once(version, input, key, start_options)
        if not is_new:
            self._check_same_input(run, plan.workflow, input, key)
        return run

    def start_tick(self, version: "Version", input: str, last: str, origin: TickFields) -> str:
        """Returns the tick's run, and creates it if there is none. A tick never has two."""
        key = f"schedule:{origin.schedule}@{moment(origin.tick).isoformat()}"
        plan = self._plan(version.name, version.version)
        pins = None if origin.error else version_pins.pin_versions(plan.workflow, self._stores)
        start_options = StartOptions(last if plan.reads_last else None, pins, origin)
        return self._start_once(version, input, key, start_options)[0]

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
            if run and self._saved(run):
                return run, bool(lock)

    def _saved(self, run: str) -> Header | None:
        """Have SQL store a run, and return it as it then stands. Redis may have lost some of it."""
        self._stores.checkpointer.save(run)
        with suppress(NotFoundError):
            return self._history.header(run)
        return None

    def _todo(self, run: str, step: str) -> Todo:
        if (todo := self._stores.todos.todo(run, step)) != Todo():
            return todo
        return self._history.snapshot(run).todo(step)

    def _start_options(self, version: "Version", plan: Plan) -> StartOptions:
        pins = version_pins.pin_versions(plan.workflow, self._stores) if plan.has_children else None
        return StartOptions(pins=pins, try_out=not version.is_released)

    def _last_success(self, plan: Plan, input: str, run: Header | None = None) -> str | None:
        """The value of `run.lastSuccess`, for a run that starts now or else for `run`."""
        if not plan.reads_last:
            return None
        name, schedule = plan.workflow.name, run and run.schedule
        scope = schedule_scope(name, schedule) if schedule else input_scope(name, input)
        before = milliseconds(time_of(run.scheduled_for, run.created_at)) if run else None
        return last_success(self._stores, scope, before)

    def retry(self, run: str, from_step: str | None, version: int | None) -> None:
        while True:
            snapshot = self._history.snapshot(run)
            header = snapshot.header
            _check_retryable(header, from_step, version)
            old = new = self._plan(header.workflow, header.version)
            input = snapshot.fields["input"]
            if header.failed_step == START and self._start_afresh:
                started, input = self._start_afresh(header, version)
                new, version = self._plan(started.name, started.version), started.version
            elif version not in (None, header.version):
                check_approved(self._stores.versions.find(f"{header.workflow}@{version}"))
                new = self._plan(header.workflow, version)
                checked = encode_input(new.workflow, json.loads(input), self._stores.settings)
                input = keep_marks(checked, input)
            if from_step is not None:
                check_step(new.workflow, from_step)
                check_item(snapshot, from_step)
            reopening = reopen(snapshot, old, new, from_step)
            if "last" not in snapshot.fields or header.failed_step == START:
                reopening.last = self._last_success(new, input, header)
            reopening.pins = version_pins.pin_versions(new.workflow, self._stores, header.pins)
            self._unarchive(run)
            if self._stores.todos.reopen(header, new, version or header.version, reopening, input):
                saved = self._saved(run)  # Unless Redis has lost the retry, it has a new ending.
                if not saved or saved.finished_at != header.finished_at:
                    return

    def skip(self, run: str, step: str, output: Any) -> None:
        text = encode_value(output, self._stores.settings, "the output")
        while True:
            check_step(self._history.workflow(header := self._history.header(run)), step)
            if header.failed_step == START:
                raise ConflictError(f"run {run} never started; fix the cause, and retry it")
            self._unarchive(run)
            match self._stores.todos.skip(run, step, text):
                case "skipped":
                    self._stores.checkpointer.save(run)
                    if self._todo(run, step).status == "done":
                        return
                case "done":
                    raise ConflictError(f'step "{step}" of run {run} is done already')
                case "no_item":
                    check_item(self._history.snapshot(run), step)

    def cancel(self, run: str) -> bool:
        self._stores.recovery.check()  # If SQL is down, this fails before anything has changed.
        while True:
            asked, header = self._stores.todos.cancel(run), self._saved(run)
            if not header or header.phase == "ended":
                return bool(asked)
            if header.cancel and asked and header.cancel.stops_all >= asked.stops_all:
                return True
            if not asked:  # It was about to fail.
                self._stores.todos.settle()

    def decide(
        self, run: str, step: str, approved: bool, note: str | None, attempt: int | None
    ) -> None:
        check_step(self._history.workflow(self._history.header(run)), step)
        if note is not None and len(note) > LONGEST_NOTE:
            raise InputError(f"a note may have {LONGEST_NOTE:,} characters, not {len(note):,}")
        note, todos = note and storable(Secrets().mask(note)), self._stores.todos
        self._stores.recovery.check()
        while answered := todos.decide(run, step, bool(approved), note, attempt):
            self._stores.checkpointer.save(run)
            attempts = self._todo(run, step).attempts
            if any(one.is_answered for one in attempts[answered - 1 :]):
                return
            attempt = answered  # Redis has lost the answer.
        if (todo := self._history.snapshot(run).todo(step)).question:
            raise ConflictError(
                f'step "{step}" of run {run} has asked anew, and that answer may be to its earlier '
                f"question. It now asks: {todo.question}\nTo answer that, give the attempt: "
                f"`{decide_command(run, step, len(todo.attempts))}`"
            )
        if todo.reason == "expired":
            raise ConflictError(
                f'step "{step}" of run {run} has timed out, which counts as a refusal; '
                f"`briefrun retry {run}` asks again"
            )
        raise ConflictError(f'step "{step}" of run {run} is not waiting for approval')

    def _unarchive(self, run: str) -> None:
        """Bring an archived run back to Redis. It may be evicted again at once, so callers loop."""
        if lock := self._stores.todos.lock_name(run).token:
            snapshot = self._history.archived(run)
            plan = self._plan(snapshot.header.workflow, snapshot.header.version)
            self._stores.todos.unarchive(snapshot, plan, lock)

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

    def _load_plan(self, name: str, version: int) -> Plan:
        return Plan(self._stores.versions.workflow(name, version))


def _canonical(text: str) -> str:
    return json.dumps(json.loads(text), sort_keys=True)


def _check_retryable(header: Header, from_step: str | None, version: int | None) -> None:
    if header.status not in ENDED:
        raise ConflictError(
            f"run {header.id} is still {header.status}; wait for it to end, or cancel it first"
        )
    if header.status == "done" and from_step is None and version in (None, header.version):
        raise ConflictError(f"run {header.id} is done; to run steps again, give --from STEP")
