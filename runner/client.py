"""The Python API. The command line is a thin face on it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, Self, get_args

from runner import compiler
from runner.engine import archiving
from runner.engine.agents.forms import Session
from runner.engine.conversation import Conversation
from runner.engine.doctor import Check, Doctor
from runner.engine.history import History, RunFilter
from runner.engine.operations import Operations, check_key, check_runnable
from runner.engine.run import Engine, Run, deadline_in
from runner.engine.standby import Standby
from runner.engine.stores import Stores
from runner.engine.waiting import Waiter
from runner.errors import InputError, InvalidWorkflowError, NotFoundError, suggest
from runner.llm import ModelSettings
from runner.records.database import Database
from runner.records.versions import Version, parse_reference
from runner.settings import Settings, parse_age, parse_duration
from runner.state.embedded import socket_path
from runner.state.notebook import SessionNotebook
from runner.state.roster import WorkerState
from runner.state.snapshot import RunStatus
from runner.state.views import PendingApproval, RunState, RunSummary
from runner.tools import load_tools
from runner.workflow import (
    Change,
    ToolSpec,
    Workflow,
    check_queue_name,
    diff,
    fingerprint,
    input_from_text,
)
from runner.workflow.tasks import AskOptions, check_name

Source = str | os.PathLike[str] | Mapping[str, Any] | Workflow
"""A brief or workflow file, or a workflow document."""

_FILE_ENDINGS = (".md", ".markdown", ".txt", ".json", ".yaml", ".yml")


@dataclass(frozen=True)
class TypedInput:
    """A run's input as it was typed on a command line: `-i K=V` pairs over `--input`."""

    pairs: Sequence[str]
    whole: str | None

    def read(self, workflow: Workflow, settings: Settings) -> Any:
        whole = self.whole
        if whole and whole.startswith("@"):
            limit = settings.max_payload_bytes
            whole = compiler.read_text(Path(whole[1:]), limit, "BRIEFRUN_MAX_PAYLOAD_BYTES")
        return input_from_text(workflow, self.pairs, whole, settings)


class Client:
    """Stores workflows, and starts and steers runs. One client may serve many threads.

    What is not given here comes from the settings. Use it in a `with` block, or call `close`.
    """

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        redis_url: str | None = None,
        database_url: str | None = None,
        tools: str | os.PathLike[str] | None = None,
    ) -> None:
        self._settings = settings = Settings.load(
            home=home,
            redis_url=redis_url,
            database_url=database_url,
            tools=None if tools is None else os.fspath(tools),
        )
        self._local_tools = cache(lambda: load_tools(settings.tools))
        self._stores = stores = Stores(settings)
        self._standby = Standby(stores, self._local_tools)
        history = History(stores)
        waiter = Waiter(stores, history, self._standby)
        self._engine = Engine(stores, history, Operations(stores, history), waiter)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self._standby.close()
        finally:
            self._stores.close()

    # Workflows and their versions. A reference is `NAME` (the current version) or `NAME@V`.

    def validate(self, source: Source) -> Workflow:
        """Compile a source, storing nothing. `InvalidWorkflowError` lists all its faults."""
        return self._compile(source)[0].workflow

    def add(self, source: Source) -> Version:
        """Store a source as a version, unless that content is stored, and make it current."""
        return self._store(*self._compile(source), promote=True)

    def workflows(self) -> list[Version]:
        return self._stores.versions.workflows()

    def versions(self, name: str) -> list[Version]:
        return self._stores.versions.history(name)

    def version(self, reference: str) -> Version:
        return self._stores.versions.find(reference)

    def workflow(self, reference: str) -> Workflow:
        version = self.version(reference)
        return self._stores.versions.workflow(version.name, version.version)

    def brief(self, reference: str) -> str:
        """A version in the notation of briefs, which compiles back to the same workflow."""
        return compiler.to_brief(self.workflow(reference))

    def diff(self, old: str, new: str) -> list[Change]:
        return diff(self.workflow(old), self.workflow(new))

    def approve(self, reference: str) -> Version:
        return self._stores.versions.approve(reference)

    def reject(self, reference: str) -> Version:
        return self._stores.versions.reject(reference)

    # Runs.

    def start(self, workflow: Source, input: Any = None, key: str | None = None) -> Run:
        """Start a run of a reference, or try a source without making it current.

        Within a workflow, the same `key` gives the same run.
        """
        if key is not None:
            check_key(key)
        version, inputs = self._prepare(workflow, [input])
        if key is None:
            return Run(self._engine.operations.start(version, inputs)[0], self._engine)
        return Run(self._engine.operations.start_keyed(version, inputs[0], key), self._engine)

    def start_many(self, workflow: Source, inputs: Iterable[Any]) -> list[Run]:
        """Start a run for each input, all of one version. If any input is bad, none starts."""
        if isinstance(inputs, str | Mapping):
            raise InputError("start_many takes a list of inputs, one for each run")
        ids = self._engine.operations.start(*self._prepare(workflow, list(inputs)))
        return [Run(id, self._engine) for id in ids]

    def get(self, run: str) -> Run:
        """The run with this id, or with an id that begins so."""
        return Run(self._engine.history.resolve(run), self._engine)

    def wait_all(self, runs: Iterable[Run], timeout: float | None = None) -> list[RunState]:
        deadline = deadline_in(timeout)
        return [self._engine.waiter.wait(run.id, deadline) for run in runs]

    def runs(
        self,
        *,
        workflow: str | None = None,
        status: str | None = None,
        since: datetime | timedelta | str | None = None,
        limit: int | None = 20,
    ) -> list[RunSummary]:
        """The newest runs that match. `since` is a time, or a duration back from now."""
        if status is not None and status not in (statuses := get_args(RunStatus)):
            hint = suggest(status, statuses) or f" It is one of: {', '.join(statuses)}"
            raise InputError(f'"{status}" is not the status of a run.{hint}')
        if limit is not None and not 1 <= limit <= 1_000_000_000:
            raise InputError(f"the limit must be at least 1 and at most a billion, not {limit}")
        if workflow is not None:
            self.versions(workflow)  # A slip in the name must not pass for "no such runs".
        name, version = (None, None) if workflow is None else parse_reference(workflow)
        wanted = RunFilter(name, version, status, None if since is None else _moment(since))
        return self._engine.history.runs(wanted, limit)

    def approvals(self) -> list[PendingApproval]:
        """The steps that wait for a person, oldest first."""
        return self._engine.history.approvals()

    # One-off tasks. `mode` is direct, plan, plan-direct or a saved one, under the other options.

    def ask(self, task: str, mode: str = "plan", *, key: str | None = None, **options: Any) -> Run:
        """Start a run in which a model works a task with the tools."""
        return self._ask({"task": task}, self._options(mode, options), key)

    def chat(self, name: str = "default", mode: str = "plan", **options: Any) -> Conversation:
        """The conversation of this name, as it was left."""
        chosen = self._options(mode, options)
        self._check_model(self.validate(self._ask_document(chosen)))
        return Conversation(name, self._engine, lambda task: self._ask(task.model_dump(), chosen))

    def session(self, name: str) -> Session:
        """A memory, a to-do list and a scratchpad in Redis, for `run_agent`."""
        return Session(SessionNotebook(self._stores.server, f"own:{check_name(name, 'session')}"))

    def save_mode(self, name: str, mode: str = "plan", **options: Any) -> None:
        chosen = self._options(mode, options)
        self.validate(self._ask_document(chosen))
        self._stores.modes.save(name, chosen)

    def modes(self) -> dict[str, AskOptions]:
        return self._stores.modes.all()

    # The installation.

    def tools(self) -> list[ToolSpec]:
        """The tools that are loaded here, and those that live workers advertise."""
        specs = self._advertised_tools() | self._local_tools().specs()
        return sorted(specs.values(), key=lambda spec: spec.name)

    def workers(self) -> list[WorkerState]:
        return self._stores.roster.workers()

    def doctor(self) -> list[Check]:
        return Doctor(self._stores, self._local_tools).examine()

    def migrate(self) -> bool:
        """Bring the database up to date. False if it already was."""
        database = Database(self._settings)
        try:
            return database.migrate()
        finally:
            database.close()

    def prune(self, older_than: float | str | None = None) -> int:
        """Delete the runs that ended longer ago than that, or than the retention setting."""
        age = self._settings.retention if older_than is None else _age(older_than)
        if age is None:
            raise InputError("say what to prune: give --older-than 30d, or set BRIEFRUN_RETENTION")
        while archiving.archive_batch(self._stores, age):
            pass
        return archiving.prune(self._stores, age)

    def _options(self, mode: str, options: Mapping[str, Any]) -> AskOptions:
        return self._stores.modes.get(mode).overlaid(options)

    def _ask_document(self, options: AskOptions) -> dict[str, Any]:
        return options.document({spec.name: spec for spec in self.tools()})

    def _ask(self, input: dict[str, Any], options: AskOptions, key: str | None = None) -> Run:
        if not (isinstance(input["task"], str) and input["task"].strip()):
            raise InputError("the task is empty")
        return self.start(self._ask_document(options), input, key)

    def _check_model(self, workflow: Workflow) -> None:
        step = next((step for step in workflow.steps if step.needs_model), None)
        if step is None or (settings := ModelSettings.load()).configured:
            return
        if not (self._may_have_workers() and any(w.model for w in self._stores.roster.serving())):
            what = "a task" if step.planning else f'step "{step.id}" of {workflow.name}'
            raise InputError(
                f"{what} needs a model, and no live worker has one: "
                f"set {' and '.join(settings.missing)}"
            )

    def _compile(self, source: Source) -> tuple[compiler.Compiled, dict[str, ToolSpec]]:
        source = Path(source) if isinstance(source, os.PathLike) else source
        tools = self._local_tools().specs()
        try:
            return compiler.load(source, tools, self._settings), tools
        except InvalidWorkflowError as error:
            # Only now is Redis asked: with all its tools at hand, a workflow needs no server.
            if not any(fault.path[-1:] in [("tool",), ("toolNames",)] for fault in error.faults):
                raise
            tools = self._advertised_tools() | tools
        return compiler.load(source, tools, self._settings), tools

    def _advertised_tools(self) -> dict[str, ToolSpec]:
        return self._stores.roster.tools() if self._may_have_workers() else {}

    def _may_have_workers(self) -> bool:
        """False where asking would only start an embedded server that has none."""
        return bool(self._settings.redis_url) or socket_path(self._settings.home).exists()

    def _store(
        self, compiled: compiler.Compiled, tools: Mapping[str, ToolSpec], *, promote: bool
    ) -> Version:
        return self._stores.versions.add(
            compiled.workflow,
            brief=compiled.brief,
            origin=compiled.origin,
            fingerprint=fingerprint(compiled.workflow, tools),
            promote=promote,
        )

    def _prepare(self, source: Source, inputs: list[Any]) -> tuple[Version, list[str]]:
        """The version to run and the inputs as JSON. All is checked before anything is stored."""
        self._local_tools()
        version = self._named_version(source)
        if version:
            workflow = self._stores.versions.workflow(version.name, version.version)
            texts = self._check_and_encode(workflow, inputs)
        else:
            compiled, tools = self._compile(source)
            texts = self._check_and_encode(compiled.workflow, inputs)
        self._stores.pair()
        version = version or self._store(compiled, tools, promote=False)
        check_runnable(version)
        return version, texts

    def _named_version(self, source: Source) -> Version | None:
        if not isinstance(source, str) or "/" in source:
            return None
        if not source.lower().endswith(_FILE_ENDINGS):
            try:
                return self.version(source)
            except NotFoundError:
                if not Path(source).is_file():
                    raise
        return None

    def _check_and_encode(self, workflow: Workflow, inputs: list[Any]) -> list[str]:
        self._check_model(workflow)
        texts = []
        for position, input in enumerate(inputs):
            try:
                if isinstance(input, TypedInput):
                    input = input.read(workflow, self._settings)
                texts.append(self._engine.operations.encode_input(workflow, input))
            except InputError as error:
                raise (
                    error if len(inputs) == 1 else InputError(f"inputs[{position}]: {error}")
                ) from None
        return texts


def check_worker_can_start(tools: str | None, queues: Sequence[str]) -> Settings:
    """Fail as a worker would, but once and plainly. Returns the settings to give it."""
    for queue in queues:
        try:
            check_queue_name(queue)
        except ValueError as error:
            raise InputError(f"--queues: a queue's name {error}") from None
    settings = Settings.load(tools=tools)
    load_tools(settings.tools)
    stores = Stores(settings)
    try:
        stores.pair()
    finally:
        stores.close()
    return settings


def _age(duration: float | str) -> float:
    try:
        return parse_age(duration)
    except ValueError as error:
        raise InputError(str(error)) from None


def _moment(since: datetime | timedelta | str) -> datetime:
    if isinstance(since, str):
        try:
            since = datetime.fromisoformat(since)
        except ValueError:
            try:
                since = timedelta(seconds=parse_duration(since))
            except ValueError:
                raise InputError(
                    f'"{since}" is neither a duration, such as 24h, nor a time, such as '
                    "2030-01-31 or 2030-01-31T02:00+01:00"
                ) from None
    if isinstance(since, timedelta):
        return datetime.now(UTC) - since
    if not 1 < since.year < 9999:
        raise InputError(f"the year {since.year} is out of range")
    return since if since.tzinfo else since.replace(tzinfo=UTC)
