"""Starting runs: many at a time, or exactly once for a key or a tick."""

import json
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from runner.common.author_only import require_author
from runner.common.errors import ConflictError, InputError, UnreachableError
from runner.common.masking import Secrets
from runner.common.run_labels import Labels, check_labels
from runner.common.settings import Limits, parse_duration
from runner.common.wording import counted, describe, quoted
from runner.runs import version_pins
from runner.runs.auditing import entry_of_start
from runner.runs.history import History
from runner.runs.hops import hops_of_caller
from runner.runs.last_success import last_success
from runner.runs.run_filter import check_key
from runner.runs.stores import Stores
from runner.state.batching import batches
from runner.state.plan import LONGEST_INLINE, Plan
from runner.state.run_views import milliseconds, moment
from runner.state.snapshot import Snapshot, TickFields, input_scope
from runner.state.todo_store import MOST_STARTS, KeyedRun, Started, StartOptions
from runner.state.turns import turn_of
from runner.workflow import Workflow, check_input, encode_value

if TYPE_CHECKING:
    from runner.records.version_view import Version

MOST_UNSAVED = 500

MoreHeader = Mapping[str, object]
"""Further fields for the header of a new run, as Redis spells them."""


def check_keys(keys: Iterable[str], inputs: Sequence[Any]) -> list[str]:
    if isinstance(keys, str | Mapping | Set) or not isinstance(keys, Iterable):
        raise InputError("keys is a list, with one key for each input")
    if len(keys := list(keys)) != len(inputs):
        raise InputError(
            f"there are {counted(len(inputs), 'input')} and {counted(len(keys), 'key')}; "
            "give one key for each input"
        )
    for position, key in enumerate(keys):
        try:
            check_key(key)
        except InputError as error:
            raise InputError(f"keys[{position}]: {error}") from None
    return keys


def check_runnable(version: "Version") -> None:
    if version.retired:
        raise ConflictError(
            f"the workflow {version.name} was removed. To bring it back, add it again, or "
            f"`briefrun workflow approve {version}`"
        )
    if version.status == "rejected":
        raise ConflictError(
            f"{version} was rejected; `briefrun workflow approve {version}` lets it run again"
        )
    if not version.is_released:
        require_author(f"{version}, which has never been current,")


def check_approved(version: "Version") -> None:
    check_runnable(version)
    if version.status == "draft":
        raise ConflictError(f"{version} is a draft; first `briefrun workflow approve {version}`")


def encode_input(workflow: Workflow, input: Any, limits: Limits) -> str:
    text = encode_value(check_input(workflow, input, limits), limits, "the run's input")
    turn_of(workflow, text)  # So that an input with no key is refused before any run starts.
    return text


def start_header(
    priority: int | None,
    at: datetime | str | None,
    delay: timedelta | float | str | None,
    labels: Labels | None,
) -> MoreHeader:
    """Check a run's labels, and when and how urgently it is to go. A time with no offset is UTC."""
    if priority is not None and not (type(priority) is int and -100 <= priority <= 100):
        raise InputError(f"a priority is a whole number from -100 to 100, not {describe(priority)}")
    header: dict[str, object] = {} if priority is None else {"priority": priority}
    if labels is not None and (checked := check_labels(labels)):
        header["labels"] = Secrets().mask_value(checked)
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
        start_options = start_options._replace(entry=entry_of_start(version, len(inputs)))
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
        self,
        version: "Version",
        inputs: Sequence[str],
        keys: Sequence[str],
        header: MoreHeader | None = None,
    ) -> list[str]:
        """Returns the run that has each key, and creates those that are missing."""
        plan, wanted = self._plan(version.name, version.version), _inputs_by_key(keys, inputs)
        start_options = self._start_options(version, plan, header)
        start_options = start_options._replace(entry=entry_of_start(version, len(inputs)))
        # Once a group is saved, one script queues the first steps that its plan's outline lists.
        most = MOST_STARTS // min(len(plan.roots), LONGEST_INLINE)
        groups = [*map(dict, batches(wanted.items(), lambda pair: len(pair[1]), most))]
        checked: set[str] = set()
        for group in groups if len(wanted) > 1 else ():  # So that a conflict starts none of them.
            known = self._stores.todos.ids_of_keys(version.name, [*group])
            known |= self._stores.archive.ids_of_keys(version.name, [*group.keys() - known])
            self._check_same_inputs(known, plan.workflow, group)
            checked.update(known.values())
        ids: dict[str, str] = {}
        for group in groups:
            runs, new = self._start_once(version, group, start_options)
            others = {key: run for key, run in runs.items() if not (run in new or run in checked)}
            self._check_same_inputs(others, plan.workflow, group)
            ids |= runs
        return [ids[key] for key in keys]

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
        return self._start_once(version, {key: input}, start_options)[0][key]

    def start_delivery(self, version: "Version", input: str, key: str, hops: int) -> str:
        """Returns the run of a trigger's delivery, and creates it if there is none."""
        plan = self._plan(version.name, version.version)
        start_options = self._start_options(version, plan, {"hops": hops})._replace(try_out=False)
        return self._start_once(version, {key: input}, start_options)[0][key]

    def run_with_key(self, workflow: str, key: str) -> str | None:
        """The run that has this key, once SQL has it too."""
        run, lock = self._stores.todos.lock_name(name := f"{workflow}/{key}")
        if lock:
            self._stores.todos.unlock_names([name])
            return self._stores.archive.id_of_key(workflow, key)
        return run if run and self._history.saved_header(run) else None

    def _start_once(
        self, version: "Version", inputs: Mapping[str, str], start_options: StartOptions
    ) -> tuple[dict[str, str], set[str]]:
        """The run of each of a few keys once SQL has it, and the ids of those that are new."""
        todos, runs, new = self._stores.todos, dict[str, str](), set[str]()
        while keys := [key for key in inputs if key not in runs]:
            names = {key: f"{version.name}/{key}" for key in keys}
            found = dict(zip(keys, todos.lock_names([*names.values()]), strict=True))
            locks = {key: token for key, (_, token) in found.items() if token}
            archived = self._stores.archive.ids_of_keys(version.name, [*locks]) if locks else {}
            todos.unlock_names([names[key] for key in archived])
            missing = [
                KeyedRun(k, inputs[k], lock) for k, lock in locks.items() if k not in archived
            ]
            created = self._create(version, missing, start_options)
            live = {key: run for key, (run, _) in found.items() if run} | created
            saved = self._history.saved_among([*live.values()]) if live else set()
            runs |= archived | {key: run for key, run in live.items() if run in saved}
            new.update(created.values())
        return runs, new

    def _create(
        self, version: "Version", runs: Sequence[KeyedRun], start_options: StartOptions
    ) -> dict[str, str]:
        plan, created = self._plan(version.name, version.version), dict[str, str]()
        groups = [(runs, start_options)]
        if plan.reads_last and not start_options.origin:  # A tick has its schedule's.
            groups = [
                ([run], start_options._replace(last=self._last_success(plan, run.input)))
                for run in runs
            ]
        for some, options in groups:
            created.update(self._stores.todos.start_keyed(plan, version.version, some, options))
        return created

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

    def _check_same_inputs(
        self, runs: Mapping[str, str], workflow: Workflow, inputs: Mapping[str, str]
    ) -> None:
        """Both mappings are by key."""
        summaries = self._history.summaries([*runs.values()]) if runs else {}
        for key, run in runs.items():
            if run in summaries and not self._has_input(summaries[run], workflow, inputs[key]):
                raise ConflictError(
                    f'key "{key}" belongs to run {run}, which has a different input; '
                    "use another key"
                )

    def _has_input(self, run: Snapshot, workflow: Workflow, input: str) -> bool:
        if (stored := run.fields["input"]) == input:
            return True
        with suppress(InputError):
            # A later version may have other defaults, which must not make the same input differ.
            stored = encode_input(workflow, run.input, self._stores.settings)
        return _canonical(stored) == _canonical(input)


def _inputs_by_key(keys: Sequence[str], inputs: Sequence[str]) -> dict[str, str]:
    wanted: dict[str, str] = {}
    for position, (key, input) in enumerate(zip(keys, inputs, strict=True)):
        first = wanted.setdefault(key, input)
        if first != input and _canonical(first) != _canonical(input):
            raise InputError(
                f"keys[{keys.index(key)}] and keys[{position}] are both {quoted(key)}, and their "
                "inputs differ; give each its own key"
            )
    return wanted


def _canonical(text: str) -> str:
    return json.dumps(json.loads(text), sort_keys=True)
