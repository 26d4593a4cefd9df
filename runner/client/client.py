"""`Client`, the entry point of the Python API. The command line is a thin layer over it."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from runner.common.errors import InputError
from runner.common.guards import UNGUARDED, Guard
from runner.common.run_labels import Labels
from runner.common.settings import Settings, parse_age
from runner.records.version_view import Version, version_fields
from runner.runs import archiving
from runner.runs.audit_log import AuditLog
from runner.runs.auditing import audited, audited_by_method, audited_in_sql
from runner.runs.control import RunControl
from runner.runs.event_feed import Feed
from runner.runs.failure_groups import failure_groups
from runner.runs.handle import Run, RunServices, deadline_in
from runner.runs.history import History
from runner.runs.run_filter import RunFilter, check_key, time_since
from runner.runs.starting import RunStarter, check_keys, start_header
from runner.runs.stores import Stores
from runner.runs.temporary_workers import TemporaryWorkers
from runner.runs.tool_catalog import ToolCatalog
from runner.runs.waiting import Waiter
from runner.state.audit_entries import AuditEntry
from runner.state.run_views import (
    FailureGroup,
    InboxEvent,
    PendingApproval,
    RunRetry,
    RunState,
    RunSummary,
)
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
    from runner.agent_loop.stored_state import Session
    from runner.authoring.applying import Applied
    from runner.authoring.drafting import Drafts, OnQuestion, Proposal
    from runner.authoring.releasing import Releases
    from runner.authoring.sources import Brief, Source, Sources
    from runner.client.bulk_retry import BulkRetry
    from runner.client.conversation import Conversation
    from runner.client.editor import Editor
    from runner.client.schedules import Schedules
    from runner.client.tokens import Tokens
    from runner.client.triggers import Triggers
    from runner.compiler.review import Review
    from runner.compiler.source_files import File
    from runner.operations.backup import Backup
    from runner.operations.backup_restore import Restored
    from runner.operations.doctor import Check
    from runner.operations.run_report import Report
    from runner.operations.run_trend import Trend
    from runner.operations.undelivered import UndeliveredNotice
    from runner.runs.preflight import Preflight
    from runner.runs.replay_views import Replay

_RETRY_FILTERS = (
    *("workflow", "status", "since", "until", "error", "cause"),
    *("schedule", "from_tick", "to_tick"),
)


class Client:
    """Stores workflows, and starts and controls their runs.

    Each argument that you leave out is taken from the setting of the same name. A client connects
    when it is first needed, and threads may share it. Use it in a `with` block, or call `close`
    when you are done.

    Several methods take a *reference*, which is `NAME` for the current version of a workflow or
    `NAME@V` for a particular one. Others take a *source*, which is the path of a brief or of a JSON
    or YAML workflow, a dict, or a `Workflow`. Those that take a `Guard` can check first that things
    are as someone saw them, and that nothing is lost or broken.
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
        self._set_up(settings)

    def _set_up(self, settings: Settings) -> None:
        for name, member in vars(Client).items():
            if isinstance(member, cached_property):  # It would keep the former stores.
                vars(self).pop(name, None)
        self._stores = stores = Stores(settings)
        self._tools = ToolCatalog(stores)
        self._temporary_workers = TemporaryWorkers(stores, self._tools.local)
        history = History(stores)
        waiter = Waiter(stores, history, self._temporary_workers)
        control = RunControl(stores, history, self._start_afresh)
        starter, feed = RunStarter(stores, history), Feed(stores, history)
        self._services = RunServices(stores, history, starter, control, waiter, feed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections, and stop the temporary worker if this client started one."""
        try:
            self._temporary_workers.close()
            self._tools.close()
        finally:
            self._stores.close()

    # Workflows and their versions.

    def validate(self, source: "Source") -> Workflow:
        """Check a source and return its workflow, without storing anything.

        Given a reference, it checks that the stored version still fits today's tools. If there are
        faults, it raises an `InvalidWorkflowError` that lists all of them.
        """
        return self._sources.resolve(source)[1]

    @audited_in_sql("workflow.add")
    def add(self, source: "Source", *, guard: Guard = UNGUARDED) -> Version:
        """Store a source as a version of its workflow, and make that version current.

        If the same content is already stored, no new version is made and that one becomes current.
        """
        return self._releases.add(self._sources.compile(source), promote=True, guard=guard)

    @audited_in_sql("workflow.remove")
    def remove(self, name: str, *, guard: Guard = UNGUARDED) -> Version:
        """Retire a workflow, so that it is not listed and starts no more runs.

        Its versions and its runs stay, and runs in progress finish. Adding it again, or approving
        a version, brings it back. While a schedule, a trigger or another workflow uses it, this
        raises `ConflictError`. It returns the version that was current, or else the latest.
        """
        from runner.authoring.retiring import retire

        return retire(self._stores.database, name, guard)

    def workflows(self, *, retired: bool = False) -> list[Version]:
        """List the workflows, giving the current version of each, or else its latest.

        With `retired`, it lists those that were removed instead.
        """
        return self._stores.versions.workflows(retired=retired)

    def versions(self, name: str) -> list[Version]:
        """List all the versions of one workflow."""
        return self._stores.versions.history(name)

    def drafts(self) -> list[Version]:
        """List the drafts that are waiting to be approved or rejected."""
        return self._stores.versions.drafts()

    def version(self, reference: str) -> Version:
        """Return the number, status and origin of the version that a reference names."""
        return self._stores.versions.find(reference)

    def workflow(self, reference: str) -> Workflow:
        """Return the workflow of the version that a reference names."""
        name, slash, block = reference.partition("/")  # The run of a block's item names its block.
        block, at, number = block.partition("@")
        version = self.version(name + at + number)
        return self._stores.versions.workflow(version.name + slash + block, version.version)

    def written_brief(self, reference: str) -> str | None:
        """Return the brief that a version was compiled from, or `None` if there was none."""
        return self._stores.versions.brief(self.version(reference))

    def brief(self, reference: str) -> str:
        """Return a version written out as a brief, which compiles back to the same workflow."""
        from runner.compiler import to_brief

        return to_brief(self.workflow(reference))

    def diff(self, old: str, new: str) -> list[Change]:
        """List what changed between two versions, step by step. Both are given as references."""
        return diff(self.workflow(old), self.workflow(new))

    @audited_in_sql("workflow.approve")
    def approve(self, reference: str, *, guard: Guard = UNGUARDED) -> Version:
        """Make the version `NAME@V` current, and set up the schedule that it states, if any."""
        return self._releases.approve(reference, guard)

    @audited_in_sql("workflow.reject")
    def reject(self, reference: str, *, guard: Guard = UNGUARDED) -> Version:
        """Stop the version `NAME@V` from being used for new runs.

        If it was current, the version that was current before it becomes current again.
        """
        return self._releases.reject(reference, guard)

    # Drafts, which a model writes.

    @audited_in_sql("workflow.compile")
    def compile(
        self,
        brief: "Brief",
        *,
        fresh: bool = False,
        answers: Mapping[str, str] | None = None,
        on_question: "OnQuestion | None" = None,
        guard: Guard = UNGUARDED,
    ) -> "Proposal":
        """Compile the brief at a path, and store the result.

        A brief whose steps all carry their calls needs no model, and becomes the current version. A
        brief with prose goes to the model, and is stored as a draft. With `fresh`, the model does
        not build on the workflow's earlier versions.

        If the brief lacks a fact, this raises `OpenQuestionsError`. Call it again with `answers`,
        which maps each question to its answer. `on_question` is for showing progress: it is called
        with a few words about each request to the model.
        """
        return self._drafting(on_question, answers, guard).compile(_file(brief), fresh=fresh)

    @audited_in_sql("workflow.revise", "reference", "wish")
    def revise(
        self,
        reference: str,
        wish: str,
        *,
        answers: Mapping[str, str] | None = None,
        on_question: "OnQuestion | None" = None,
    ) -> "Proposal":
        """Have the model change a version as `wish` describes, and store the result as a draft.

        `answers` and `on_question` work as they do in `compile`.
        """
        return self._drafting(on_question, answers).revise(reference, wish)

    def review(self, reference: str) -> "Review | None":
        """Return the sentences that each step of a version carries out, and its findings.

        For a draft, its `replays` say what it would have changed in the last successful runs. The
        result is `None` if no model wrote the version.
        """
        return self._drafting().review(self.version(reference))

    def replay(
        self, run: str, version: int | None = None, timeout: float | None = None
    ) -> "Replay":
        """Run a version against a past run's recorded results, and return how its calls differ.

        Without `version`, it is the current one. No tool and no model is called, and nothing is
        stored. If that takes longer than `timeout` seconds, it raises `WaitTimeoutError`.
        """
        from runner.replay.replayer import Replayer

        return Replayer(self._stores).replay(self.get(run).id, version, deadline_in(timeout))

    @audited_in_sql("workflow.propose")
    def propose(self, source: "Source") -> "Proposal":
        """Store as a draft a source that some other model wrote. Briefrun calls no model."""
        return self._drafting().propose(source)

    def rehearse(self, brief: "Brief", input: Any = None) -> Run:
        """Start a run in which the model carries out a brief on a sample input.

        The tools really run, with their side effects. When the run is done, pass its id to
        `freeze`.
        """
        task, values = self._drafting().rehearsal(_file(brief), input)
        return self.ask(task, values=values, allow_tools=self._tools.offer_named(task))

    @audited_in_sql("workflow.freeze", "run")
    def freeze(
        self, run: str, *, name: str | None = None, on_question: "OnQuestion | None" = None
    ) -> "Proposal":
        """Turn the calls that a model made in a successful run into a draft with tool steps.

        `name` is the name of the new workflow. No tool runs.
        """
        return self._drafting(on_question).freeze(run, name)

    @audited_in_sql("workflow.repair", "target")
    def repair(
        self,
        target: str,
        *,
        answers: Mapping[str, str] | None = None,
        on_question: "OnQuestion | None" = None,
    ) -> "Proposal":
        """Have the model fix a version, and store the result as a draft.

        `target` is the id of a failed run, or a reference to a version that no longer fits its
        tools. `answers` and `on_question` work as they do in `compile`.
        """
        return self._drafting(on_question, answers).repair(target)

    @cached_property
    def editor(self) -> "Editor":
        """Checking a brief as it is typed, and compiling in the background."""
        from runner.client.editor import Editor

        return Editor(self._stores, self._tools, self._drafting)

    # Runs.

    def preview(self, workflow: "Source", input: Any = None) -> list[PlannedCall]:
        """List the calls that `start` would lead to, without running anything.

        Arguments that depend on an earlier step's output are left as templates.
        """
        _, found = self._sources.resolve(workflow)
        return preview(found, json.loads(self._sources.encode(found, [input])[0]))

    @audited_by_method("run.start")
    def start(
        self,
        workflow: "Source",
        input: Any = None,
        key: str | None = None,
        *,
        priority: int | None = None,
        at: datetime | str | None = None,
        delay: timedelta | float | str | None = None,
        labels: Labels | None = None,
        guard: Guard = UNGUARDED,
    ) -> Run:
        """Start a run, and return it without waiting.

        `workflow` is a reference or a source. A source is stored as a version, but does not become
        current. With a `key`, the call is safe to repeat: within one workflow, the same key gives
        the same run.

        Steps of a higher `priority`, from -100 to 100, get a free slot first. With `at`, a time, or
        with `delay`, a duration such as `"2h"`, the run stays pending until then. `runs` can find
        it by its `labels`, such as `{"customer": "acme"}`.
        """
        header, starter = start_header(priority, at, delay, labels), self._services.starter
        if key is not None:
            check_key(key)
        version, inputs = self._sources.prepare(workflow, [input])
        if guard.expect:
            current = (one for one in self.versions(version.name) if one.current)
            guard.check(str(version), version_fields(version, next(current, None)))
        if key is None:
            return Run(starter.start(version, inputs, header)[0], self._services)
        return Run(starter.start_keyed(version, inputs, [key], header)[0], self._services)

    @audited_by_method("run.start_many")
    def start_many(
        self,
        workflow: "Source",
        inputs: Iterable[Any],
        keys: Iterable[str] | None = None,
        *,
        priority: int | None = None,
        at: datetime | str | None = None,
        delay: timedelta | float | str | None = None,
        labels: Labels | None = None,
    ) -> list[Run]:
        """Start a run for each input, all of the same version. The options are those of `start`.

        If any input is invalid, none of them starts. The runs are written in batches, so if Redis
        fails midway the earlier batches have already started. With `keys`, one for each input, the
        call is safe to repeat: it starts only the runs that are missing, and returns them all.
        """
        if isinstance(inputs, str | Mapping):
            raise InputError("start_many takes a list of inputs, one for each run")
        header, starter = start_header(priority, at, delay, labels), self._services.starter
        inputs = list(inputs)
        keys = None if keys is None else check_keys(keys, inputs)
        version, texts = self._sources.prepare(workflow, inputs)
        if keys is None:
            ids = starter.start(version, texts, header)
        else:
            ids = starter.start_keyed(version, texts, keys, header)
        return [Run(id, self._services) for id in ids]

    def get(self, run: str) -> Run:
        """Return the run that has this id or this key. A unique beginning of an id is enough."""
        return Run(self._services.history.resolve(run), self._services)

    def wait_all(self, runs: Iterable[Run], timeout: float | None = None) -> list[RunState]:
        """Wait until all the runs have ended, and return their states in the same order.

        If that takes longer than `timeout` seconds, it raises `WaitTimeoutError`.
        """
        return self._services.waiter.wait_all([run.id for run in runs], deadline_in(timeout))

    def runs(
        self,
        *,
        workflow: str | None = None,
        status: str | None = None,
        since: datetime | timedelta | str | None = None,
        until: datetime | timedelta | str | None = None,
        key: str | None = None,
        labels: Labels | None = None,
        input: Mapping[str, Any] | None = None,
        error: str | None = None,
        cause: str | None = None,
        limit: int | None = 20,
        cursor: str | None = None,
    ) -> list[RunSummary]:
        """List the runs that match, newest first.

        `since` and `until` are times, or durations back from now such as `"24h"`. `limit=None`
        lists all of them. To get the next page, pass the `cursor` of the last run in this one.

        A run must have all the `labels`, and all the fields of `input` in its input. `error` is
        text that its error holds, in any letter case. `cause` is that of a group from `failures`.
        """
        wanted = RunFilter.parse(workflow, status, since, cursor, until)
        wanted = wanted.finding(key, labels, input, error, cause)
        self._check_listing(workflow, limit)
        return self._services.history.runs(wanted, limit)

    def failures(
        self,
        *,
        workflow: str | None = None,
        since: datetime | timedelta | str | None = None,
        limit: int = 100,
    ) -> list[FailureGroup]:
        """Group the failed runs by their cause, and list the groups, the latest failure first.

        Runs have one cause if they failed at the same step of the same workflow, with errors that
        differ only in ids and numbers. A run leaves its group when it is retried.
        """
        if "@" in (workflow or ""):
            raise InputError("a group has the runs of all versions, so give only the name")
        self._check_listing(workflow, limit)
        return failure_groups(self._stores, RunFilter.parse(workflow, None, since), limit)

    @audited("run.retry_many", *_RETRY_FILTERS, "from_step", "version")
    def retry_many(
        self,
        *,
        workflow: str | None = None,
        status: str | None = None,
        since: datetime | timedelta | str | None = None,
        until: datetime | timedelta | str | None = None,
        error: str | None = None,
        cause: str | None = None,
        runs: Sequence[str] | None = None,
        schedule: str | None = None,
        from_tick: str | date | None = None,
        to_tick: str | date | None = None,
        from_step: str | None = None,
        version: int | None = None,
        dry_run: bool = False,
        guard: Guard = UNGUARDED,
    ) -> list[RunRetry]:
        """Retry the runs that match, and list what became of each, oldest first, without waiting.

        It takes failed runs, unless `status` says otherwise. `since` and `until` bound the time of
        their creation, and `error` is text that their error holds, in any letter case. `from_tick`
        and `to_tick` bound the ticks of a `schedule`, in its zone, and both are included. `cause`
        is that of a group from `failures`. Instead of all these, `runs` can list their ids.

        The runs of a schedule are queued, and go by its `overlap`. A run that cannot be retried is
        listed as `refused`, and holds up no other. `from_step` and `version` are those of
        `Run.retry`. With `dry_run`, nothing changes. A `guard` can expect the `count` of the runs,
        and `lastAt`, the latest of their endings.
        """
        from runner.client.bulk_retry import Selection

        selection = Selection(
            workflow, status, since, until, error, schedule, from_tick, to_tick, cause, runs
        )
        return self._bulk_retry().retry(selection, from_step, version, dry_run, guard)

    def wait_for_retries(
        self,
        retries: Iterable[RunRetry],
        timeout: float | None = None,
        *,
        on_question: Callable[[PendingApproval], object] = lambda _: None,
    ) -> list[RunRetry]:
        """Wait until the runs that `retry_many` took have ended, and list the final outcomes.

        `timeout` and `on_question` work as they do in `schedules.follow`.
        """
        return self._bulk_retry().wait(list(retries), timeout, on_question)

    def approvals(self) -> list[PendingApproval]:
        """List the steps that are waiting for a person's approval, oldest first."""
        return self._services.history.approvals()

    # Events from outside.

    @audited_in_sql("event.send", "key")
    def send(
        self,
        event: str,
        *,
        key: str | int | None = None,
        data: Any = None,
        id: str | int | None = None,
    ) -> InboxEvent:
        """Send an event, and return it once it is stored.

        Every run that waits for this name and `key` gets its `data`, even one that begins to wait
        later. With an `id`, the call is safe to repeat: an event of the same name and id is
        ignored, and the earlier one is returned with `is_repeat` set.
        """
        from runner.runs.inbox import Inbox

        return Inbox(self._stores).send(event, key, data, id)

    @audited_in_sql("event.send", "run")
    def send_to(
        self, run: str, step: str, *, data: Any = None, guard: Guard = UNGUARDED
    ) -> InboxEvent:
        """Send the event that a step waits for, or raise `StaleError` if it waits for none.

        It is an event like any other, so other runs that wait for its name and key get it too.
        """
        from runner.runs.awaited_events import send_to_step

        return send_to_step(self._services, self.get(run), step, data, guard)

    def inbox(
        self,
        event: str | None = None,
        *,
        key: str | int | None = None,
        limit: int = 20,
        before: int | None = None,
    ) -> list[InboxEvent]:
        """List the events that are kept, newest first, each with the steps that took it.

        To get the next page, pass the `number` of the last event in this one as `before`.
        """
        from runner.runs.inbox import Inbox

        return Inbox(self._stores).newest_first(event, key, limit, before)

    # Schedules and triggers.

    @cached_property
    def schedules(self) -> "Schedules":
        """The methods for schedules, as in `client.schedules.add(...)`."""
        from runner.client.schedules import Schedules

        return Schedules(self._services, self._preflight)

    @cached_property
    def triggers(self) -> "Triggers":
        """The methods for triggers, as in `client.triggers.add(...)`."""
        from runner.client.triggers import Triggers

        return Triggers(self._services, self._preflight)

    @audited_in_sql("folder.apply", "folder", "prune")
    def apply(
        self, folder: str | os.PathLike[str], *, dry_run: bool = False, prune: bool = False
    ) -> "list[Applied]":
        """Store all the workflows in a folder, and its `schedules.yaml` and `triggers.yaml`.

        If any of them has a fault, nothing is stored. No model is called. `dry_run` only lists the
        changes. `prune` also removes the schedules and triggers that an earlier `apply` stored and
        that are no longer in their file.
        """
        from runner.authoring.applying import Applier

        return Applier(self._stores, self._sources, Path(folder)).apply(
            dry_run=dry_run, prune=prune
        )

    def report(self, since: datetime | timedelta | str = "24h") -> "Report":
        """Return what has run since a time, what failed and why, and what is waiting."""
        from runner.operations.run_report import report

        return report(self._stores, self._services.history, time_since(since))

    def trend(self, workflow: str | None = None, period: str = "7d") -> "Trend":
        """Return the outcomes and durations of one workflow's runs, or of all, over time.

        The `period` is `24h`, by the hour, or `7d` or `30d`, by the day.
        """
        from runner.operations.run_trend import trend

        return trend(self._stores, workflow, period)

    def undelivered(
        self, *, limit: int = 20, cursor: str | None = None
    ) -> "list[UndeliveredNotice]":
        """List the notices whose last attempt has failed, newest first.

        To get the next page, pass the `cursor` of the last notice in this one.
        """
        from runner.operations.undelivered import undelivered

        return undelivered(self._stores.database, limit, cursor)

    # One-off tasks.

    def ask(
        self,
        /,
        task: str,
        mode: str = "plan",
        *,
        values: Mapping[str, Any] | None = None,
        key: str | None = None,
        **options: Any,
    ) -> Run:
        """Start a run in which the model carries out a one-off task with your tools.

        `mode` is `direct`, `plan`, `plan-direct` or the name of a saved mode, and `options`
        override the mode's own. `values` are named values for the model to work on.
        """
        for name in values or ():
            try:
                check_input_name(name)
            except ValueError as error:
                raise InputError(f"the name of a value: {error}") from None
        return self._ask({"task": task, "values": values}, self._options(mode, options), key)

    def chat(self, /, name: str = "default", mode: str = "plan", **options: Any) -> "Conversation":
        """Return the conversation that has this name, with its earlier messages.

        `mode` and `options` work as they do in `ask`.
        """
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
        """Return a memory, a todo list and a scratchpad that are stored, to pass to `run_agent`."""
        from runner.agent_loop.session_storage import SessionStorage
        from runner.agent_loop.stored_state import Session
        from runner.records.sessions import SessionRecords

        records = SessionRecords(self._stores.database, f"own:{check_name(name, 'session')}")
        return Session(SessionStorage(records))

    @audited_in_sql("mode.save")
    def save_mode(self, /, name: str, mode: str = "plan", **options: Any) -> None:
        """Save a mode and its options under a name, which `ask` and `chat` then accept."""
        chosen = self._options(mode, options)
        self.validate(chosen.document(self._tools.all()))
        self._stores.modes.save(name, chosen)

    def modes(self) -> dict[str, AskOptions]:
        """Return the built-in and the saved modes, by name."""
        return self._stores.modes.all()

    # The installation.

    @cached_property
    def tokens(self) -> "Tokens":
        """The methods for named tokens, as in `client.tokens.add(...)`."""
        from runner.client.tokens import Tokens

        return Tokens(self._stores)

    def audit(
        self,
        *,
        run: str | None = None,
        subject: str | None = None,
        who: str | None = None,
        action: str | None = None,
        since: datetime | timedelta | str | None = None,
        limit: int = 20,
        before: str | None = None,
    ) -> list[AuditEntry]:
        """List the changes that people and their programs have made, newest first.

        `subject` is a name, or a kind and a name such as `"schedule:nightly"`. `action` is one such
        as `"run.retry"`, or either half of that. To get the next page, pass the `id` of the last
        entry in this one as `before`.
        """
        return AuditLog(self._stores).newest_first(run, subject, who, action, since, limit, before)

    def tools(self) -> list[ToolSpec]:
        """List the tools that are loaded here, those of live workers, and the built-in ones."""
        return sorted(self._tools.all().values(), key=lambda spec: spec.name)

    def workers(self) -> list[WorkerState]:
        """List the live worker processes, with their load, queues and tools."""
        return self._stores.worker_registry.workers()

    def queues(self) -> list[QueueState]:
        """List the queues, with the number of steps that wait in each and of its workers."""
        return self._stores.worker_registry.queues()

    def metrics(self) -> str:
        """Return the installation's metrics, in Prometheus's text format."""
        from runner.operations.metrics import Metrics

        return Metrics(self._stores).text()

    def doctor(self) -> list["Check"]:
        """Check the stores, the tools and the workers, and return the result of each check."""
        from runner.operations.doctor import Doctor

        return Doctor(self._stores, self._tools.local, self._preflight.drift).run_checks()

    def migrate(self) -> bool:
        """Create or update the database's tables. Return false if there was nothing to do."""
        from runner.records.database import Database

        database = Database(self._stores.settings)
        try:
            return database.migrate()
        finally:
            database.close()

    @audited("run.prune", "older_than")
    def prune(self, older_than: float | str | None = None) -> int:
        """Delete the runs that ended more than `older_than` ago, and return how many there were.

        Give seconds, or text such as `"30d"`. The default is the setting `BRIEFRUN_RETENTION`.
        """
        try:
            age = self._stores.settings.retention if older_than is None else parse_age(older_than)
        except ValueError as error:
            raise InputError(str(error)) from None
        if age is None:
            raise InputError("say what to prune: give --older-than 30d, or set BRIEFRUN_RETENTION")
        while archiving.archive_batch(self._stores, age):
            pass
        return archiving.prune(self._stores, age)

    def backup(self, file: str | os.PathLike[str], *, overwrite: bool = False) -> "Backup":
        """Write the whole installation, unfinished runs included, to one file.

        It is safe while workers run. A file that exists is replaced only with `overwrite`. The
        database must be SQLite; for PostgreSQL, use `pg_dump`.
        """
        from runner.operations.backup import back_up

        return back_up(self._stores, Path(file), overwrite=overwrite)

    @audited_by_method("installation.restore", "file")
    def restore(self, file: str | os.PathLike[str], *, replace: bool = False) -> "Restored":
        """Bring back the installation that a backup holds.

        Stop the workers first, and close every other client. If there is anything here already, it
        needs `replace`, and keeps the present database beside the new one. All that happened after
        the backup is forgotten, so calls, keys and ticks from that time can run again.

        It closes this client, which then connects anew. Get your runs and conversations from it
        again.
        """
        from runner.operations.backup_restore import restore_backup

        self.close()
        self._set_up(self._stores.settings)
        return restore_backup(self._stores.settings, Path(file), replace=replace)

    def _check_listing(self, workflow: str | None, limit: int | None) -> None:
        if limit is not None and not 1 <= limit <= 1_000_000_000:
            raise InputError(f"the limit must be at least 1 and at most a billion, not {limit}")
        if workflow is not None:
            self.versions(workflow)  # A misspelt name should raise, not give an empty list.

    def _bulk_retry(self) -> "BulkRetry":
        from runner.client.bulk_retry import BulkRetry

        return BulkRetry(self._services, self._preflight, self.schedules)

    def _start_afresh(self, header: Header, version: int | None) -> tuple[Version, str]:
        from runner.scheduling.tick_runs import TickStarter

        return TickStarter(self._stores, self._preflight).prepare_retry(header, version)

    @cached_property
    def _sources(self) -> "Sources":
        from runner.authoring.sources import Sources

        return Sources(self._stores, self._tools)

    @cached_property
    def _preflight(self) -> "Preflight":
        from runner.runs.preflight import Preflight

        return Preflight(self._stores, self._tools)

    @cached_property
    def _releases(self) -> "Releases":
        from runner.authoring.releasing import Releases

        return Releases(self._stores)

    def _drafting(
        self,
        on_question: "OnQuestion | None" = None,
        answers: Mapping[str, str] | None = None,
        guard: Guard = UNGUARDED,
    ) -> "Drafts":
        # Imported here because the compiler is slow to load, and starting a run does not need it.
        from runner.authoring.drafting import Drafts

        return Drafts(
            self._stores, self._tools, self._services.history, on_question, answers or {}, guard
        )

    def _options(self, mode: str, options: Mapping[str, Any]) -> AskOptions:
        return self._stores.modes.get(mode).overlaid(options)

    def _ask(self, input: dict[str, Any], options: AskOptions, key: str | None = None) -> Run:
        if not (isinstance(input["task"], str) and input["task"].strip()):
            raise InputError("the task is empty")
        return self.start(options.document(self._tools.all()), input, key)


def _file(brief: "Brief") -> "File":
    from runner.compiler import Upload

    return brief if isinstance(brief, Upload) else Path(brief)
