"""The Python API. The command line is a thin face on it."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from runner import compiler
from runner.compiler import Upload
from runner.engine import archiving
from runner.engine.doctor import Check, Doctor
from runner.engine.feed import Feed
from runner.engine.filters import RunFilter, time_since
from runner.engine.history import History
from runner.engine.operations import Operations, check_key
from runner.engine.run import Engine, Run, deadline_in
from runner.engine.standby import Standby
from runner.engine.stores import Stores
from runner.engine.waiting import Waiter
from runner.errors import InputError
from runner.intake import Intake, Source
from runner.records.database import Database
from runner.records.versions import Version
from runner.settings import Settings, parse_age
from runner.state.notebook import SessionNotebook
from runner.state.roster import QueueState, WorkerState
from runner.state.snapshot import Header
from runner.state.views import PendingApproval, RunState, RunSummary
from runner.workflow import (
    Change,
    ToolSpec,
    Workflow,
    diff,
)
from runner.workflow.names import check_input_name
from runner.workflow.preview import PlannedCall, preview
from runner.workflow.tasks import AskOptions, check_name

if TYPE_CHECKING:
    from runner.compiler.review import Review
    from runner.drafts import Drafts, OnQuestion, Proposal
    from runner.engine.agents.forms import Session
    from runner.engine.conversation import Conversation
    from runner.scheduling.applying import Applied
    from runner.scheduling.releasing import Releases
    from runner.scheduling.reporting import Report
    from runner.scheduling.schedules import Schedules

Brief = str | os.PathLike[str] | Upload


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
        settings = Settings.load(
            home=home,
            redis_url=redis_url,
            database_url=database_url,
            tools=None if tools is None else os.fspath(tools),
        )
        self._stores = stores = Stores(settings)
        self._intake = Intake(stores)
        self._standby = Standby(stores, self._intake.local_tools)
        history = History(stores)
        waiter = Waiter(stores, history, self._standby)
        operations = Operations(stores, history, self._start_afresh)
        self._engine = Engine(stores, history, operations, waiter, Feed(stores, history))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self._standby.close()
            self._intake.close()
        finally:
            self._stores.close()

    # Workflows and their versions. A reference is `NAME` (the current version) or `NAME@V`.

    def validate(self, source: Source) -> Workflow:
        """Check a source, or a stored version against today's tools, storing nothing.

        `InvalidWorkflowError` lists all its faults.
        """
        return self._intake.resolve(source)[1]

    def add(self, source: Source) -> Version:
        """Store a source as a version, unless that content is stored, and make it current."""
        return self._releases.add(self._intake.compile(source), promote=True)

    def workflows(self) -> list[Version]:
        return self._stores.versions.workflows()

    def versions(self, name: str) -> list[Version]:
        return self._stores.versions.history(name)

    def drafts(self) -> list[Version]:
        """The drafts that wait for a review."""
        return self._stores.versions.drafts()

    def version(self, reference: str) -> Version:
        return self._stores.versions.find(reference)

    def workflow(self, reference: str) -> Workflow:
        version = self.version(reference)
        return self._stores.versions.workflow(version.name, version.version)

    def written_brief(self, reference: str) -> str | None:
        """The brief that a version was compiled from, as its author wrote it."""
        return self._stores.versions.brief(self.version(reference))

    def brief(self, reference: str) -> str:
        """A version in the notation of briefs, which compiles back to the same workflow."""
        return compiler.to_brief(self.workflow(reference))

    def diff(self, old: str, new: str) -> list[Change]:
        return diff(self.workflow(old), self.workflow(new))

    def approve(self, reference: str) -> Version:
        """Make `NAME@V` current, and set the schedule that it states."""
        return self._releases.approve(reference)

    def reject(self, reference: str) -> Version:
        return self._releases.reject(reference)

    # Drafts: what a model proposes. `on_question` is told what it is being asked for. `answers`
    # has a person's answer under each question of an `OpenQuestionsError`.

    def compile(
        self,
        brief: Brief,
        *,
        fresh: bool = False,
        answers: Mapping[str, str] | None = None,
        on_question: "OnQuestion | None" = None,
    ) -> "Proposal":
        """Store a brief, as a draft if it has prose. `fresh` ignores its earlier versions."""
        return self._drafting(on_question, answers).compile(_file(brief), fresh=fresh)

    def revise(
        self,
        reference: str,
        wish: str,
        *,
        answers: Mapping[str, str] | None = None,
        on_question: "OnQuestion | None" = None,
    ) -> "Proposal":
        """Store a draft that differs from a version as the wish says, and in nothing else."""
        return self._drafting(on_question, answers).revise(reference, wish)

    def review(self, reference: str) -> "Review | None":
        """The sentences that each step of a version carries out, and what was found amiss."""
        return self._drafting().review(self.version(reference))

    def propose(self, source: Source) -> "Proposal":
        """Store a source that a model wrote as a draft. No model is called."""
        return self._drafting().propose(source)

    def rehearse(self, brief: Brief, input: Any = None) -> Run:
        """Have a model work a brief on a sample input, really running the tools. Then `freeze`."""
        task, values = self._drafting().rehearsal(_file(brief), input)
        return self.ask(task, values=values, allow_tools=self._intake.offer_named(task))

    def freeze(
        self, run: str, *, name: str | None = None, on_question: "OnQuestion | None" = None
    ) -> "Proposal":
        """Store a draft with tool steps in place of what a model did in a successful run."""
        return self._drafting(on_question).freeze(run, name)

    def repair(
        self,
        target: str,
        *,
        answers: Mapping[str, str] | None = None,
        on_question: "OnQuestion | None" = None,
    ) -> "Proposal":
        """Store a draft that mends a failed run's version, or one that no longer fits its tools."""
        return self._drafting(on_question, answers).repair(target)

    # Runs.

    def preview(self, workflow: Source, input: Any = None) -> list[PlannedCall]:
        """The calls that `start` would lead to, with the arguments known so far. Nothing runs."""
        _, found = self._intake.resolve(workflow)
        return preview(found, json.loads(self._intake.encode(found, [input])[0]))

    def start(self, workflow: Source, input: Any = None, key: str | None = None) -> Run:
        """Start a run of a reference, or try a source without making it current.

        Within a workflow, the same `key` gives the same run.
        """
        if key is not None:
            check_key(key)
        version, inputs = self._intake.prepare(workflow, [input])
        if key is None:
            return Run(self._engine.operations.start(version, inputs)[0], self._engine)
        return Run(self._engine.operations.start_keyed(version, inputs[0], key), self._engine)

    def start_many(self, workflow: Source, inputs: Iterable[Any]) -> list[Run]:
        """Start a run for each input, all of one version. If any input is bad, none starts."""
        if isinstance(inputs, str | Mapping):
            raise InputError("start_many takes a list of inputs, one for each run")
        ids = self._engine.operations.start(*self._intake.prepare(workflow, list(inputs)))
        return [Run(id, self._engine) for id in ids]

    def get(self, run: str) -> Run:
        """The run with this id, or with an id that begins so."""
        return Run(self._engine.history.resolve(run), self._engine)

    def wait_all(self, runs: Iterable[Run], timeout: float | None = None) -> list[RunState]:
        return self._engine.waiter.wait_all([run.id for run in runs], deadline_in(timeout))

    def runs(
        self,
        *,
        workflow: str | None = None,
        status: str | None = None,
        since: datetime | timedelta | str | None = None,
        limit: int | None = 20,
        cursor: str | None = None,
    ) -> list[RunSummary]:
        """The newest runs that match, or the next past the `cursor` of one.

        `since` is a time, or a duration back from now.
        """
        wanted = RunFilter.parse(workflow, status, since, cursor)
        if limit is not None and not 1 <= limit <= 1_000_000_000:
            raise InputError(f"the limit must be at least 1 and at most a billion, not {limit}")
        if workflow is not None:
            self.versions(workflow)  # A slip in the name must not pass for "no such runs".
        return self._engine.history.runs(wanted, limit)

    def approvals(self) -> list[PendingApproval]:
        """The steps that wait for a person, oldest first."""
        return self._engine.history.approvals()

    # Schedules.

    @cached_property
    def schedules(self) -> "Schedules":
        from runner.scheduling.schedules import Schedules

        return Schedules(self._engine, self._intake)

    def apply(
        self, folder: str | os.PathLike[str], *, dry_run: bool = False, prune: bool = False
    ) -> "list[Applied]":
        """Store a folder's workflows and its `schedules.yaml`, all or nothing, with no model."""
        from runner.scheduling.applying import Applier

        return Applier(self._stores, self._intake, Path(folder)).apply(dry_run=dry_run, prune=prune)

    def report(self, since: datetime | timedelta | str = "24h") -> "Report":
        """What ran since then, what failed and why, and what is waiting."""
        from runner.scheduling.reporting import report

        return report(self._stores, self._engine.history, time_since(since))

    # One-off tasks. `mode` is direct, plan, plan-direct or a saved one, under the other options.

    def ask(
        self,
        task: str,
        mode: str = "plan",
        *,
        values: Mapping[str, Any] | None = None,
        key: str | None = None,
        **options: Any,
    ) -> Run:
        """Start a run in which a model works a task with the tools, on these `values` if any."""
        for name in values or ():
            try:
                check_input_name(name)
            except ValueError as error:
                raise InputError(f"the name of a value: {error}") from None
        return self._ask({"task": task, "values": values}, self._options(mode, options), key)

    def chat(self, name: str = "default", mode: str = "plan", **options: Any) -> "Conversation":
        """The conversation of this name, as it was left."""
        from runner.engine.conversation import Conversation

        chosen = self._options(mode, options)
        workflow = self.validate(chosen.document(self._intake.tools()))
        return Conversation(
            name,
            self._engine,
            lambda task: self._ask(task.model_dump(), chosen),
            lambda: self._intake.check_model(workflow),
        )

    def session(self, name: str) -> "Session":
        """A memory, a to-do list and a scratchpad in Redis, for `run_agent`."""
        from runner.engine.agents.forms import Session

        return Session(SessionNotebook(self._stores.server, f"own:{check_name(name, 'session')}"))

    def save_mode(self, name: str, mode: str = "plan", **options: Any) -> None:
        chosen = self._options(mode, options)
        self.validate(chosen.document(self._intake.tools()))
        self._stores.modes.save(name, chosen)

    def modes(self) -> dict[str, AskOptions]:
        return self._stores.modes.all()

    # The installation.

    def tools(self) -> list[ToolSpec]:
        """The tools that are loaded here, those that live workers advertise, and the built-in."""
        return sorted(self._intake.tools().values(), key=lambda spec: spec.name)

    def workers(self) -> list[WorkerState]:
        return self._stores.roster.workers()

    def queues(self) -> list[QueueState]:
        return self._stores.roster.queues()

    def metrics(self) -> str:
        """The installation's metrics, in Prometheus's text format."""
        from runner.engine.metrics import Metrics

        return Metrics(self._stores).text()

    def doctor(self) -> list[Check]:
        return Doctor(self._stores, self._intake.local_tools, self._intake.drift).examine()

    def migrate(self) -> bool:
        """Bring the database up to date. False if it already was."""
        database = Database(self._stores.settings)
        try:
            return database.migrate()
        finally:
            database.close()

    def prune(self, older_than: float | str | None = None) -> int:
        """Delete the runs that ended longer ago than that, or than the retention setting."""
        try:
            age = self._stores.settings.retention if older_than is None else parse_age(older_than)
        except ValueError as error:
            raise InputError(str(error)) from None
        if age is None:
            raise InputError("say what to prune: give --older-than 30d, or set BRIEFRUN_RETENTION")
        while archiving.archive_batch(self._stores, age):
            pass
        return archiving.prune(self._stores, age)

    def _start_afresh(self, header: Header, version: int | None) -> tuple[Version, str]:
        from runner.scheduling.starting import Starter

        return Starter(self._stores, self._intake).afresh(header, version)

    @cached_property
    def _releases(self) -> "Releases":
        from runner.scheduling.releasing import Releases

        return Releases(self._stores)

    def _drafting(
        self, on_question: "OnQuestion | None" = None, answers: Mapping[str, str] | None = None
    ) -> "Drafts":
        from runner.drafts import Drafts  # The compiler is large, and a run never needs it.

        return Drafts(self._stores, self._intake, self._engine.history, on_question, answers or {})

    def _options(self, mode: str, options: Mapping[str, Any]) -> AskOptions:
        return self._stores.modes.get(mode).overlaid(options)

    def _ask(self, input: dict[str, Any], options: AskOptions, key: str | None = None) -> Run:
        if not (isinstance(input["task"], str) and input["task"].strip()):
            raise InputError("the task is empty")
        return self.start(options.document(self._intake.tools()), input, key)


def _file(brief: Brief) -> Path | Upload:
    return brief if isinstance(brief, Upload) else Path(brief)
