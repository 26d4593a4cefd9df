"""The Python API. The command line is a thin face on it."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from runner import compiler
from runner.authoring.sources import Source, Sources
from runner.common.errors import InputError
from runner.common.settings import Settings, parse_age
from runner.compiler import Upload
from runner.operations.doctor import Check, Doctor
from runner.records.database import Database
from runner.records.versions import Version
from runner.runs import archiving
from runner.runs.control import RunControl, check_key
from runner.runs.event_feed import Feed
from runner.runs.handle import Run, RunServices, deadline_in
from runner.runs.history import History
from runner.runs.preflight import Preflight
from runner.runs.run_filter import RunFilter, time_since
from runner.runs.stores import Stores
from runner.runs.temporary_workers import TemporaryWorkers
from runner.runs.tool_catalog import ToolCatalog
from runner.runs.waiting import Waiter
from runner.state.hash_storage import SessionStorage
from runner.state.run_views import PendingApproval, RunState, RunSummary
from runner.state.snapshot import Header
from runner.state.worker_registry import QueueState, WorkerState
from runner.workflow import (
    Change,
    ToolSpec,
    Workflow,
    diff,
)
from runner.workflow.names import check_input_name
from runner.workflow.one_off_tasks import AskOptions, check_name
from runner.workflow.preview import PlannedCall, preview

if TYPE_CHECKING:
    from runner.agent_loop.redis_stores import Session
    from runner.authoring.applying import Applied
    from runner.authoring.drafting import Drafts, OnQuestion, Proposal
    from runner.authoring.releasing import Releases
    from runner.client.conversation import Conversation
    from runner.client.schedules import Schedules
    from runner.compiler.review import Review
    from runner.operations.daily_report import Report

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
        self._tools = tools_known = ToolCatalog(stores)
        self._sources = Sources(stores, tools_known)
        self._preflight = Preflight(stores, tools_known)
        self._temporary_workers = TemporaryWorkers(stores, self._tools.local)
        history = History(stores)
        waiter = Waiter(stores, history, self._temporary_workers)
        control = RunControl(stores, history, self._start_afresh)
        self._services = RunServices(stores, history, control, waiter, Feed(stores, history))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self._temporary_workers.close()
            self._tools.close()
        finally:
            self._stores.close()

    # Workflows and their versions. A reference is `NAME` (the current version) or `NAME@V`.

    def validate(self, source: Source) -> Workflow:
        """Check a source, or a stored version against today's tools, storing nothing.

        `InvalidWorkflowError` lists all its faults.
        """
        return self._sources.resolve(source)[1]

    def add(self, source: Source) -> Version:
        """Store a source as a version, unless that content is stored, and make it current."""
        return self._releases.add(self._sources.compile(source), promote=True)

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
        return self.ask(task, values=values, allow_tools=self._tools.offer_named(task))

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
        _, found = self._sources.resolve(workflow)
        return preview(found, json.loads(self._sources.encode(found, [input])[0]))

    def start(self, workflow: Source, input: Any = None, key: str | None = None) -> Run:
        """Start a run of a reference, or try a source without making it current.

        Within a workflow, the same `key` gives the same run.
        """
        if key is not None:
            check_key(key)
        version, inputs = self._sources.prepare(workflow, [input])
        if key is None:
            return Run(self._services.control.start(version, inputs)[0], self._services)
        return Run(self._services.control.start_keyed(version, inputs[0], key), self._services)

    def start_many(self, workflow: Source, inputs: Iterable[Any]) -> list[Run]:
        """Start a run for each input, all of one version. If any input is bad, none starts."""
        if isinstance(inputs, str | Mapping):
            raise InputError("start_many takes a list of inputs, one for each run")
        ids = self._services.control.start(*self._sources.prepare(workflow, list(inputs)))
        return [Run(id, self._services) for id in ids]

    def get(self, run: str) -> Run:
        """The run with this id, or with an id that begins so."""
        return Run(self._services.history.resolve(run), self._services)

    def wait_all(self, runs: Iterable[Run], timeout: float | None = None) -> list[RunState]:
        return self._services.waiter.wait_all([run.id for run in runs], deadline_in(timeout))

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
        return self._services.history.runs(wanted, limit)

    def approvals(self) -> list[PendingApproval]:
        """The steps that wait for a person, oldest first."""
        return self._services.history.approvals()

    # Schedules.

    @cached_property
    def schedules(self) -> "Schedules":
        from runner.client.schedules import Schedules

        return Schedules(self._services, self._preflight)

    def apply(
        self, folder: str | os.PathLike[str], *, dry_run: bool = False, prune: bool = False
    ) -> "list[Applied]":
        """Store a folder's workflows and its `schedules.yaml`, all or nothing, with no model."""
        from runner.authoring.applying import Applier

        return Applier(self._stores, self._sources, Path(folder)).apply(
            dry_run=dry_run, prune=prune
        )

    def report(self, since: datetime | timedelta | str = "24h") -> "Report":
        """What ran since then, what failed and why, and what is waiting."""
        from runner.operations.daily_report import report

        return report(self._stores, self._services.history, time_since(since))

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
        from runner.client.conversation import Conversation

        chosen = self._options(mode, options)
        workflow = self.validate(chosen.document(self._tools.all()))
        return Conversation(
            name,
            self._services,
            lambda task: self._ask(task.model_dump(), chosen),
            lambda: self._preflight.check_model(workflow),
        )

    def session(self, name: str) -> "Session":
        """A memory, a to-do list and a scratchpad in Redis, for `run_agent`."""
        from runner.agent_loop.redis_stores import Session

        return Session(SessionStorage(self._stores.server, f"own:{check_name(name, 'session')}"))

    def save_mode(self, name: str, mode: str = "plan", **options: Any) -> None:
        chosen = self._options(mode, options)
        self.validate(chosen.document(self._tools.all()))
        self._stores.modes.save(name, chosen)

    def modes(self) -> dict[str, AskOptions]:
        return self._stores.modes.all()

    # The installation.

    def tools(self) -> list[ToolSpec]:
        """The tools that are loaded here, those that live workers advertise, and the built-in."""
        return sorted(self._tools.all().values(), key=lambda spec: spec.name)

    def workers(self) -> list[WorkerState]:
        return self._stores.worker_registry.workers()

    def queues(self) -> list[QueueState]:
        return self._stores.worker_registry.queues()

    def metrics(self) -> str:
        """The installation's metrics, in Prometheus's text format."""
        from runner.operations.metrics import Metrics

        return Metrics(self._stores).text()

    def doctor(self) -> list[Check]:
        return Doctor(self._stores, self._tools.local, self._preflight.drift).examine()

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
        from runner.scheduling.tick_runs import Starter

        return Starter(self._stores, self._preflight).afresh(header, version)

    @cached_property
    def _releases(self) -> "Releases":
        from runner.authoring.releasing import Releases

        return Releases(self._stores)

    def _drafting(
        self, on_question: "OnQuestion | None" = None, answers: Mapping[str, str] | None = None
    ) -> "Drafts":
        from runner.authoring.drafting import Drafts  # The compiler is large; a run needs none.

        return Drafts(self._stores, self._tools, self._services.history, on_question, answers or {})

    def _options(self, mode: str, options: Mapping[str, Any]) -> AskOptions:
        return self._stores.modes.get(mode).overlaid(options)

    def _ask(self, input: dict[str, Any], options: AskOptions, key: str | None = None) -> Run:
        if not (isinstance(input["task"], str) and input["task"].strip()):
            raise InputError("the task is empty")
        return self.start(options.document(self._tools.all()), input, key)


def _file(brief: Brief) -> Path | Upload:
    return brief if isinstance(brief, Upload) else Path(brief)
