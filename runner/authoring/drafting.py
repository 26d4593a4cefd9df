"""Making versions with a model: compiling, revising, repairing and freezing.

Each of these stores a draft, and only once the whole draft is valid.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, Literal

from runner.authoring.releasing import Releases
from runner.authoring.sources import Checked, Source, Sources
from runner.common.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    TooLargeError,
    UnreachableError,
)
from runner.common.guards import UNGUARDED, Guard
from runner.compiler import warnings
from runner.compiler.brief.prose import slugify
from runner.compiler.freeze.ask_runs import ignored_by_rehearsal
from runner.compiler.freeze.freeze_run import freeze, review_frozen
from runner.compiler.freeze.recording import Recording
from runner.compiler.generate.assignment_builder import (
    AssignmentBuilder,
    BaseVersion,
    PreparedAssignment,
    still_fits,
)
from runner.compiler.generate.write_and_check import generate
from runner.compiler.loading import (
    Compiled,
    SourceFile,
    read_source,
    validate_parsed,
    with_placeholder_steps,
)
from runner.compiler.model_requests import ModelRequester
from runner.compiler.review import Finding, Notes, Review
from runner.compiler.source_files import File
from runner.llm import ModelSettings
from runner.records.compiler_notes import CompilerNotes, StoredNotes
from runner.records.version_view import Version
from runner.runs.history import History
from runner.runs.preflight import Preflight
from runner.runs.stores import Stores
from runner.runs.tool_catalog import ToolCatalog
from runner.state.plan import OUTPUT, START
from runner.state.run_views import ItemState, RunState, View
from runner.workflow import Change, ToolSpec, Workflow, diff
from runner.workflow.values import digest_of, too_large

OnQuestion = Callable[[str], object]
_NO_CHANGE = {
    "revision": "the model proposes no change, so nothing was stored",
    "repair": "the model proposes no change. If the cause has passed, use `briefrun retry`",
}


class Proposal(View):
    """A stored version, with what a person needs to judge it."""

    version: Version
    workflow: Workflow
    warnings: list[str]
    changes: list[Change]
    """The differences from the version that was revised or repaired, or else the current one."""
    model_calls: int
    review: Review

    @property
    def findings(self) -> list[Finding]:
        return self.review.findings


class Drafts:
    def __init__(
        self,
        stores: Stores,
        tools: ToolCatalog,
        history: History,
        on_question: OnQuestion | None,
        answers: Mapping[str, str],
        guard: Guard = UNGUARDED,
    ) -> None:
        self._stores, self._tools, self._history = stores, tools, history
        self._sources, self._preflight = Sources(stores, tools), Preflight(stores, tools)
        self._settings, self._on_question = stores.settings, on_question or (lambda _: None)
        self._answers, self._guard = answers, guard
        for question, answer in answers.items():
            self.check_text(f"the answer to {question!r}", answer)

    def compile(self, path: File, *, fresh: bool) -> Proposal:
        file = read_source(path, self._settings)
        if not (file.brief and file.parsed.prose):
            checked = self._sources.compile(path)
            undoes = not fresh and self._has_been_changed(checked.compiled)
            return self._propose(checked, promote=not undoes)
        written, tools = self._written_part(file)
        base = None if fresh else self._base_notes(written.name, digest_of(file.brief))
        return self._compile_prose(file, tools, written.name, base, promote=True)

    def compile_edit(self, path: File, opened: Version | None) -> Proposal:
        """Compile prose that was taken from a version, if any. Nothing becomes current."""
        file = read_source(path, self._settings)
        written, tools = self._written_part(file)
        base = self._notes.for_version(opened) if opened else None
        return self._compile_prose(file, tools, (opened or written).name, base, promote=False)

    def save(self, path: File) -> Version:
        """Store a brief that has no prose as a draft."""
        compiled, tools = self._sources.compile(path)
        checked = Checked(replace(compiled, origin="editor"), tools)
        version = Releases(self._stores).add(checked, promote=False)
        # An edit of its comments or its layout makes no new version, and must not be lost.
        notes = self._notes.for_version(version)
        may_differ = notes or self._stores.versions.brief(version) != compiled.brief
        if may_differ and not _parse_notes(notes):
            self._notes.save(version, digest_of(compiled.brief), {"brief": compiled.brief})
        return version

    def revise(self, reference: str, wish: str) -> Proposal:
        self.check_text("the change that you ask for", wish)
        version = self._to_revise(reference)
        stored = self._base_version(version.name, version.version, self._notes.for_version(version))
        builder = self._builder(self._offer(self._tools.all(), stored.workflow))
        with self._open_requester() as requester:
            return self._change(version, builder.revise(stored, wish), requester, "revision")

    def review(self, version: Version) -> Review | None:
        notes = _parse_notes(self._notes.for_version(version))
        review = self._with_replays(notes.review if notes else Review(), version)
        if notes or not review.replays:
            return review if notes else None
        workflow = self._stores.versions.workflow(version.name, version.version)
        with suppress(UnreachableError):  # The replays already say that Redis does not answer.
            notable = dict.fromkeys(warnings.for_workflow(workflow, self._tools.all()))
            review = review.model_copy(update={"warnings": [*notable]})
        return review

    def propose(self, source: Source) -> Proposal:
        compiled, tools = self._sources.compile(source)
        return self._propose(Checked(replace(compiled, origin="model"), tools))

    def rehearsal(self, path: File, input: Any) -> tuple[str, dict[str, Any]]:
        """The task and the values to give to `ask` in order to rehearse a brief."""
        file = read_source(path, self._settings)
        if not (file.brief and file.parsed.prose):
            raise InputError(f"{path} has no prose, so there is nothing to rehearse")
        tools = self._tools.all()
        workflow = validate_parsed(with_placeholder_steps(file.parsed), path, tools, self._settings)
        if lost := ignored_by_rehearsal(file.parsed):
            raise InputError(
                f"{path} {lost}, which a rehearsal would pass over. Compile it without --rehearse"
            )
        values = json.loads(self._sources.encode(workflow, [input])[0])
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
        agents = [step.id for step in workflow.steps if step.worked_by_model]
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
        tools = self._tools.all()
        with self._open_requester() as requester:
            compiled = freeze(recording, tools, self._settings, requester, name)
            review = review_frozen(recording, compiled.workflow, tools, requester)
        return self._propose(
            Checked(compiled, tools), requester.calls, Notes(brief="", review=review)
        )

    def repair(self, target: str) -> Proposal:
        """`target` is a failed run, or a version that no longer fits its tools."""
        data: dict[str, Any] = {}
        failed, error = None, ""
        if state := self._failed_run(target):
            version, workflow = self._version_of(state)
            data = _results_of(state)
            data |= state.input if workflow.inputs else {"input": state.input}
            failed, error = self._failure_of(state)
            data |= self._results_within(state.id, failed) if failed else {}
        else:
            version = self._stores.versions.find(target)
            workflow = self._stores.versions.workflow(version.name, version.version)
            if not self._preflight.drift(version):
                raise ConflictError(f"{version} fits its tools. To repair a failure, give its run")
        stored = self._base_version(version.name, version.version, self._notes.for_version(version))
        builder = self._builder(self._offer(self._tools.as_workers_have_them(), workflow))
        with self._open_requester() as requester:
            prepared = builder.repair(stored, failed, requester.without_secrets(error), data)
            return self._change(version, prepared, requester, "repair", state)

    def _written_part(self, file: SourceFile) -> tuple[Workflow, dict[str, ToolSpec]]:
        """What a brief with prose spells out, and the tools to offer for the rest."""
        tools, whole = self._tools.all(), with_placeholder_steps(file.parsed)
        written = validate_parsed(whole, file.path, tools, self._settings)
        return written, self._offer(tools, written)

    def _compile_prose(
        self,
        file: SourceFile,
        tools: Mapping[str, ToolSpec],
        name: str,
        base: StoredNotes | None,
        *,
        promote: bool,
    ) -> Proposal:
        """`base` has the notes on the version of the workflow `name` to keep close to."""
        assert file.brief
        digest, stored = (
            digest_of(file.brief),
            base and self._base_version(name, base.version, base),
        )
        prepared = self._builder(tools).compile(file.brief, file.parsed, stored)
        if base and stored and self._is_up_to_date(stored, prepared, base.brief_digest == digest):
            workflow, notes, calls = stored.workflow, stored.notes, 0
            if notes and base.brief_digest != digest:  # Only comments or layout have changed.
                notes = notes.model_copy(update={"brief": file.brief})
        else:
            with self._open_requester() as requester:
                workflow, review = self._generate(prepared, requester)
            notes, calls = prepared.notes(review), requester.calls
        checked = Checked(Compiled(workflow, file.brief, "model"), tools)
        return self._propose(checked, calls, notes, digest, promote=promote)

    def _failure_of(self, state: RunState) -> tuple[str | None, str]:
        """The step or the undo that failed the run. Others may have failed and been made up for."""
        header = self._history.header(state.id)
        if header.failed_step in (None, OUTPUT, START):
            return None, ""
        return header.failed_step, header.error or ""

    def _results_within(self, run: str, step: str) -> dict[str, Any]:
        """If the step is a block, what the steps of its first failed item gave."""
        children = (
            item.child
            for one in self._state(run).steps
            if one.id == step
            for item in one.subtasks
            if isinstance(item, ItemState) and item.status == "failed"
        )
        child = next(children, None)
        if not (child and self._history.header(child).place):
            return {}
        state = self._state(child)
        failed, _ = self._failure_of(state)
        return _results_of(state) | (self._results_within(child, failed) if failed else {})

    def _change(
        self,
        version: Version,
        prepared: PreparedAssignment,
        requester: ModelRequester,
        origin: Literal["revision", "repair"],
        failed_run: RunState | None = None,
    ) -> Proposal:
        before = self._stores.versions.workflow(version.name, version.version)
        workflow, review = self._generate(prepared, requester)
        if workflow.digest == before.digest:
            raise ConflictError("\n".join([_NO_CHANGE[origin], *map(str, review.findings)]))
        brief, stored_notes = self._stores.versions.brief(version), self._notes.for_version(version)
        notable = [*warnings.new_constants(before, workflow)] if origin == "repair" else []
        notable += _repeat_warnings(failed_run, diff(before, workflow)) if failed_run else ()
        compiled = Compiled(workflow, brief, origin, tuple(notable))
        checked = Checked(compiled, prepared.assignment.tools)
        # The notes are stored under the brief's digest, so that compiling the brief again does not
        # undo the change.
        digest = stored_notes.brief_digest if stored_notes else digest_of(brief)
        return self._propose(checked, requester.calls, prepared.notes(review), digest, since=before)

    def _generate(
        self, prepared: PreparedAssignment, requester: ModelRequester
    ) -> tuple[Workflow, Review]:
        """Generate, offering the model the stored workflows that the brief mentions by name."""
        assignment, versions = prepared.assignment, self._stores.versions
        text = slugify(assignment.brief.text)
        steps = assignment.earlier.workflow.all_steps() if assignment.earlier else ()
        run = {step.sub_workflow.partition("@")[0] for step in steps if step.sub_workflow}
        workflows = [
            versions.workflow(one.name, one.version)
            for one in versions.workflows()
            if one.name in run
            or (one.current and one.name != assignment.name and slugify(one.name) in text)
        ]
        return generate(replace(assignment, workflows=workflows), requester, self._settings)

    def _base_notes(self, name: str, digest: str) -> StoredNotes | None:
        """The version to start from: a draft that awaits approval, or else the current version.

        If the brief has gone back to an earlier wording, that wording's version is used, unless
        this would lose an answer, a revision or a repair.
        """
        current, base = self._current(name), self._notes.latest(name)
        if current and base and base.version not in self._pending_drafts(name):
            base = self._notes.for_version(current) or base
        same = self._notes.latest(name, digest)
        if base and same and base.brief_digest != digest and _amendments(same) == _amendments(base):
            return same
        return base

    def _pending_drafts(self, name: str) -> list[int]:
        return [one.version for one in self._stores.versions.drafts() if one.name == name]

    def _current(self, name: str) -> Version | None:
        with suppress(NotFoundError):
            return self._stores.versions.find(name)
        return None

    def _has_been_changed(self, compiled: Compiled) -> bool:
        """Whether the current version is a revision or a repair of this very brief."""
        current = self._current(compiled.workflow.name)
        if not (current and compiled.brief and current.origin in _NO_CHANGE):
            return False
        return self._stores.versions.brief(current) == compiled.brief

    def _is_up_to_date(
        self, stored: BaseVersion, prepared: PreparedAssignment, is_same_file: bool
    ) -> bool:
        is_same = (is_same_file and not self._answers) or prepared.is_same_brief_as(
            stored, self._settings
        )
        return is_same and still_fits(stored, prepared.assignment, self._settings)

    def _to_revise(self, reference: str) -> Version:
        """A name means the current version or, until there is one, the latest draft."""
        if "@" not in reference:
            versions = self._stores.versions.history(reference)
            drafts = [one for one in versions if one.status == "draft"]
            if drafts and not any(one.current for one in versions):
                return drafts[-1]
        return self._stores.versions.find(reference)

    def _base_version(
        self, name: str, number: int, stored_notes: StoredNotes | None
    ) -> BaseVersion:
        return BaseVersion(self._stores.versions.workflow(name, number), _parse_notes(stored_notes))

    def _offer(self, tools: Mapping[str, ToolSpec], workflow: Workflow) -> dict[str, ToolSpec]:
        """The tools to offer. One that is disabled here stays if the workflow already uses it."""
        used = workflow.tools_used()
        return self._tools.offer(tools) | {name: tools[name] for name in used & tools.keys()}

    def _builder(self, tools: Mapping[str, ToolSpec]) -> AssignmentBuilder:
        return AssignmentBuilder(tools, self._settings, self._answers)

    def check_text(self, what: str, text: str) -> None:
        if not (isinstance(text, str) and text.strip()):
            raise InputError(f"{what} is empty")
        if len(text.encode(errors="replace")) > (most := self._settings.max_brief_bytes):
            raise TooLargeError(f"{what} is {too_large(most, 'BRIEFRUN_MAX_BRIEF_BYTES')}")

    @property
    def _notes(self) -> CompilerNotes:
        return CompilerNotes(self._stores.database)

    def _open_requester(self) -> closing[ModelRequester]:
        return closing(ModelRequester(ModelSettings.load(), self._on_question))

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
        self,
        checked: Checked,
        calls: int = 0,
        notes: Notes | None = None,
        brief_digest: str = "",
        *,
        promote: bool = False,
        since: Workflow | None = None,
    ) -> Proposal:
        workflow, review = checked.compiled.workflow, notes.review if notes else Review()
        if not since and (current := self._current(workflow.name)):
            since = self._stores.versions.workflow(current.name, current.version)
        # An identical version that was approved earlier is not made current if there are findings.
        promote = promote and not review.findings
        version = Releases(self._stores).add(checked, promote=promote, guard=self._guard)
        notable = [*checked.compiled.warnings, *warnings.for_workflow(workflow, checked.tools)]
        # A version that is compiled again keeps what its repair or its freezing warned of.
        review = review.model_copy(
            update={"warnings": [*dict.fromkeys([*review.warnings, *notable])]}
        )
        if notes:
            notes = notes.model_copy(update={"review": review})
            self._notes.save(version, brief_digest, notes.model_dump(mode="json"))
        return Proposal(
            version=version,
            workflow=workflow,
            warnings=notable,
            changes=diff(since, workflow) if since else [],
            model_calls=calls,
            review=self._with_replays(review, version),
        )

    def _with_replays(self, review: Review, version: Version) -> Review:
        if version.status != "draft" or version.version == 1:  # No earlier version has had a run.
            return review
        from runner.replay.replayer import Replayer  # It loads all that a worker does.

        return review.model_copy(update={"replays": Replayer(self._stores).for_review(version)})


def _parse_notes(stored_notes: StoredNotes | None) -> Notes | None:
    """Notes with no review only record which brief a version came from."""
    return (
        Notes.model_validate(stored_notes.notes)
        if stored_notes and "review" in stored_notes.notes
        else None
    )


def _results_of(state: RunState) -> dict[str, Any]:
    """A step that was undone has kept its result."""
    return {step.id: step.output for step in state.steps if step.output is not None}


def _amendments(stored_notes: StoredNotes) -> Any:
    return stored_notes.notes.get("amendments", [])


def _repeat_warnings(state: RunState, changes: list[Change]) -> Iterator[str]:
    changed = {change.step.partition(".")[0] for change in changes if change.step}
    for step in (step for step in state.steps if step.id in changed):
        if any(todo.status == "done" for todo in (step, *step.subtasks)):
            yield (
                f'Step "{step.id}" has changed, so `retry --version` repeats what it has done '
                "in this run."
            )
