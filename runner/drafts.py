"""The three ways in which a model leads to a version: compiling prose, freezing and repairing.

Each stores a draft, and only once the whole of it is valid.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from runner.compiler import review
from runner.compiler.asking import Asker
from runner.compiler.files import File
from runner.compiler.freezing.recording import Recording
from runner.compiler.freezing.run import freeze
from runner.compiler.freezing.tasks import beyond_rehearsal
from runner.compiler.loading import Compiled, read_source, validate_parsed, written_part
from runner.compiler.prose.drafting import draft
from runner.compiler.prose.memo import with_step
from runner.compiler.repair import Repairer
from runner.engine.history import History
from runner.engine.stores import Stores
from runner.errors import ConflictError, InputError, NotFoundError
from runner.intake import Checked, Intake, Source
from runner.llm import ModelSettings
from runner.records.notes import CompilerNotes
from runner.records.versions import Version
from runner.state.views import RunState, View
from runner.workflow import Change, Workflow, diff

OnQuestion = Callable[[str], object]


class Proposal(View):
    """A stored version, with what a person needs to judge it."""

    version: Version
    workflow: Workflow
    warnings: list[str]
    changes: list[Change]
    """From the version that was repaired, or else from the one that was current."""
    model_calls: int


class Drafts:
    def __init__(
        self,
        stores: Stores,
        intake: Intake,
        history: History,
        on_question: OnQuestion | None = None,
    ) -> None:
        self._stores, self._intake, self._history = stores, intake, history
        self._settings, self._on_question = stores.settings, on_question or (lambda _: None)

    def compile(self, path: File, *, fresh: bool) -> Proposal:
        file = read_source(path, self._settings)
        if not (file.brief and file.parsed.prose):
            return self._propose(self._intake.compile(path), 0, promote=True)
        tools = self._intake.offer(self._intake.tools(), file.brief)
        name = validate_parsed(written_part(file.parsed), path, tools, self._settings).name
        earlier = None if fresh else self._notes.nearest(name, file.brief)
        with self._asking() as asker:
            compiled, notes = draft(file, tools, self._settings, asker, earlier)
        proposal = self._propose(Checked(compiled, tools), asker.calls, promote=True)
        self._notes.save(proposal.version, file.brief, notes)
        return proposal

    def propose(self, source: Source) -> Proposal:
        compiled, tools = self._intake.compile(source)
        return self._propose(Checked(replace(compiled, origin="model"), tools), 0)

    def rehearsal(self, path: File, input: Any) -> tuple[str, dict[str, Any]]:
        """The task and the values with which `ask` works a brief."""
        file = read_source(path, self._settings)
        if not (file.brief and file.parsed.prose):
            raise InputError(f"{path} has no prose, so there is nothing to rehearse")
        tools = self._intake.tools()
        workflow = validate_parsed(written_part(file.parsed), path, tools, self._settings)
        if lost := beyond_rehearsal(file.parsed):
            raise InputError(
                f"{path} {lost}, which a rehearsal would pass over. Compile it without --rehearse"
            )
        values = json.loads(self._intake.encode(workflow, [input])[0])
        if not isinstance(values, dict | None):
            raise InputError("a rehearsal's input is an object: give each value its name")
        return file.brief, values or {}

    def freeze(self, run: str, name: str | None) -> Proposal:
        state = self._state(run)
        if state.status != "done":
            raise ConflictError(
                f"run {state.id} is {state.status}; only one that is done can be frozen"
            )
        version, workflow = self._version_of(state)
        agents = [step.id for step in workflow.steps if step.is_agent]
        recording = Recording(
            run=state.id,
            workflow=workflow,
            brief=self._stores.versions.brief(version),
            input=state.input,
            started_at=state.scheduled_for,
            outputs={step.id: step.output for step in state.steps},
            transcripts={step: self._history.transcript(state.id, step) for step in agents},
            todos=[todo.model_dump() for todo in state.steps[0].subtasks],
        )
        tools = self._intake.offer(self._intake.tools(), _tools_named(workflow), only_named=True)
        with self._asking() as asker:
            compiled = freeze(recording, tools, self._settings, asker, name)
        return self._propose(Checked(compiled, tools), asker.calls)

    def repair(self, target: str) -> Proposal:
        """`target` is a failed run, or a version that no longer fits its tools."""
        data: dict[str, Any] = {}
        failed, error = None, ""
        if state := self._failed_run(target):
            version, workflow = self._version_of(state)
            data = {
                step.id: step.output
                for step in state.steps
                if step.status == "done" and step.output is not None
            }
            data |= state.input if workflow.inputs else {"input": state.input}
            failed, error = next(
                ((s.id, s.error or "") for s in state.steps if s.status == "failed"), (None, "")
            )
        else:
            version = self._stores.versions.find(target)
            workflow = self._stores.versions.workflow(version.name, version.version)
            if not self._intake.drift(version):
                raise ConflictError(f"{version} fits its tools. To mend a failure, give its run")
        tools = self._intake.offer(self._intake.tools_at_work(), _tools_named(workflow))
        brief = self._stores.versions.brief(version)
        with self._asking() as asker:
            repairer = Repairer(workflow, tools, asker, data)
            repaired = repairer.repair(failed, error, self._settings)
        repeats = tuple(_repeats(state, diff(workflow, repaired))) if state else ()
        compiled = Compiled(repaired, brief, "repair", (*repairer.warnings, *repeats))
        proposal = self._propose(Checked(compiled, tools), asker.calls, since=workflow)
        if brief and (notes := self._notes.nearest(version.name, brief, version.version)):
            for step in repaired.to_document()["steps"]:
                notes = with_step(notes, step)
            self._notes.save(proposal.version, brief, notes)
        return proposal

    @property
    def _notes(self) -> CompilerNotes:
        return CompilerNotes(self._stores.database)

    def _asking(self) -> closing[Asker]:
        return closing(Asker(ModelSettings.load(), self._on_question))

    def _state(self, run: str) -> RunState:
        return self._history.state(self._history.snapshot(self._history.resolve(run)))

    def _failed_run(self, target: str) -> RunState | None:
        """`None` if the target names a workflow."""
        with suppress(NotFoundError):
            self._stores.versions.history(target)
            return None
        try:
            state = self._state(target)
        except NotFoundError:
            raise NotFoundError(f"no run or workflow {target!r}") from None
        if state.status != "failed":
            raise ConflictError(
                f"run {state.id} is {state.status}; only one that failed can be repaired"
            )
        return state

    def _version_of(self, state: RunState) -> tuple[Version, Workflow]:
        versions = self._stores.versions
        return versions.find(f"{state.workflow}@{state.version}"), versions.workflow(
            state.workflow, state.version
        )

    def _propose(
        self, checked: Checked, calls: int, *, promote: bool = False, since: Workflow | None = None
    ) -> Proposal:
        workflow = checked.compiled.workflow
        with suppress(NotFoundError):
            current = self._stores.versions.find(workflow.name)
            since = since or self._stores.versions.workflow(current.name, current.version)
        return Proposal(
            version=self._intake.store(checked, promote=promote),
            workflow=workflow,
            warnings=[*checked.compiled.warnings, *review.warnings(workflow, checked.tools)],
            changes=diff(since, workflow) if since else [],
            model_calls=calls,
        )


def _tools_named(workflow: Workflow) -> str:
    return " ".join(name for step in workflow.steps for name in workflow.tools_of(step))


def _repeats(state: RunState, changes: list[Change]) -> Iterator[str]:
    changed = {change.step for change in changes}
    for step in (step for step in state.steps if step.id in changed):
        if any(todo.status == "done" for todo in (step, *step.subtasks)):
            yield (
                f'Step "{step.id}" has changed, so `retry --version` repeats what it has done '
                "in this run."
            )
