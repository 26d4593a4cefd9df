"""The ways in which a model leads to a version: compiling, revising, repairing and freezing.

Each stores a draft, and only once the whole of it is valid.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, Literal

from runner.authoring.releasing import Releases
from runner.authoring.sources import Checked, Source, Sources
from runner.common.errors import ConflictError, InputError, NotFoundError, TooLargeError
from runner.compiler import warnings
from runner.compiler.brief.prose import slugify
from runner.compiler.freeze.ask_runs import beyond_rehearsal
from runner.compiler.freeze.recording import Recording
from runner.compiler.freeze.whole_run import freeze, read_frozen
from runner.compiler.generate.entry_points import Opening, Openings, Stored, still_fits
from runner.compiler.generate.write_and_check import generate
from runner.compiler.loading import Compiled, read_source, validate_parsed, written_part
from runner.compiler.model_requests import Asker
from runner.compiler.review import Finding, Notes, Review
from runner.compiler.source_files import File
from runner.llm import ModelSettings
from runner.records.compiler_notes import CompilerNotes, Noted
from runner.records.versions import Version
from runner.runs.history import History
from runner.runs.preflight import Preflight
from runner.runs.stores import Stores
from runner.runs.tool_catalog import ToolCatalog
from runner.state.run_views import RunState, View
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
    """From the version that was revised or repaired, or else from the one that was current."""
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
    ) -> None:
        self._stores, self._tools, self._history = stores, tools, history
        self._sources, self._preflight = Sources(stores, tools), Preflight(stores, tools)
        self._settings, self._on_question = stores.settings, on_question or (lambda _: None)
        self._answers = answers
        for question, answer in answers.items():
            self._check_text(f"the answer to {question!r}", answer)

    def compile(self, path: File, *, fresh: bool) -> Proposal:
        file = read_source(path, self._settings)
        if not (file.brief and file.parsed.prose):
            checked = self._sources.compile(path)
            undoes = not fresh and self._has_been_changed(checked.compiled)
            return self._propose(checked, promote=not undoes)
        tools = self._tools.all()
        written = validate_parsed(written_part(file.parsed), path, tools, self._settings)
        tools, digest = self._offer(tools, written), digest_of(file.brief)
        noted = None if fresh else self._to_build_on(written.name, digest)
        stored = noted and self._stored(written.name, noted.version, noted)
        opening = self._openings(tools).compile(file.brief, file.parsed, stored)
        if noted and stored and self._still_serves(stored, opening, noted.brief_digest == digest):
            workflow, notes, calls = stored.workflow, stored.notes, 0
        else:
            with self._asking() as asker:
                workflow, review = self._generate(opening, asker)
            notes, calls = opening.notes(review), asker.calls
        checked = Checked(Compiled(workflow, file.brief, "model"), tools)
        return self._propose(checked, calls, notes, digest, promote=True)

    def revise(self, reference: str, wish: str) -> Proposal:
        self._check_text("the change that you ask for", wish)
        version = self._to_revise(reference)
        stored = self._stored(version.name, version.version, self._notes.of(version))
        openings = self._openings(self._offer(self._tools.all(), stored.workflow))
        with self._asking() as asker:
            return self._change(version, openings.revise(stored, wish), asker, "revision")

    def review(self, version: Version) -> Review | None:
        notes = _read(self._notes.of(version))
        return notes.review if notes else None

    def propose(self, source: Source) -> Proposal:
        compiled, tools = self._sources.compile(source)
        return self._propose(Checked(replace(compiled, origin="model"), tools))

    def rehearsal(self, path: File, input: Any) -> tuple[str, dict[str, Any]]:
        """The task and the values with which `ask` works a brief."""
        file = read_source(path, self._settings)
        if not (file.brief and file.parsed.prose):
            raise InputError(f"{path} has no prose, so there is nothing to rehearse")
        tools = self._tools.all()
        workflow = validate_parsed(written_part(file.parsed), path, tools, self._settings)
        if lost := beyond_rehearsal(file.parsed):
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
        with self._asking() as asker:
            compiled = freeze(recording, tools, self._settings, asker, name)
            review = read_frozen(recording, compiled.workflow, tools, asker)
        return self._propose(Checked(compiled, tools), asker.calls, Notes(brief="", review=review))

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
            if not self._preflight.drift(version):
                raise ConflictError(f"{version} fits its tools. To mend a failure, give its run")
        stored = self._stored(version.name, version.version, self._notes.of(version))
        openings = self._openings(self._offer(self._tools.as_workers_have_them(), workflow))
        with self._asking() as asker:
            opening = openings.repair(stored, failed, asker.without_secrets(error), data)
            proposal = self._change(version, opening, asker, "repair")
        notable = [*warnings.new_constants(workflow, proposal.workflow), *proposal.warnings]
        notable += _repeats(state, proposal.changes) if state else ()
        return proposal.model_copy(update={"warnings": notable})

    def _change(
        self,
        version: Version,
        opening: Opening,
        asker: Asker,
        origin: Literal["revision", "repair"],
    ) -> Proposal:
        before = self._stores.versions.workflow(version.name, version.version)
        workflow, review = self._generate(opening, asker)
        if workflow.digest == before.digest:
            raise ConflictError("\n".join([_NO_CHANGE[origin], *map(str, review.findings)]))
        brief, noted = self._stores.versions.brief(version), self._notes.of(version)
        checked = Checked(Compiled(workflow, brief, origin), opening.job.tools)
        # Filed under its brief, so that compiling that again does not undo the change.
        digest = noted.brief_digest if noted else digest_of(brief)
        return self._propose(checked, asker.calls, opening.notes(review), digest, since=before)

    def _generate(self, opening: Opening, asker: Asker) -> tuple[Workflow, Review]:
        """The model is told of the stored workflows whose names the brief holds."""
        job, versions = opening.job, self._stores.versions
        text = slugify(job.brief.text)
        steps = job.earlier.workflow.steps if job.earlier else ()
        run = {step.sub_workflow.partition("@")[0] for step in steps if step.sub_workflow}
        workflows = [
            versions.workflow(one.name, one.version)
            for one in versions.workflows()
            if one.name in run
            or (one.current and one.name != job.name and slugify(one.name) in text)
        ]
        return generate(replace(job, workflows=workflows), asker, self._settings)

    def _to_build_on(self, name: str, digest: str) -> Noted | None:
        """A draft that waits, or else the current version.

        An earlier wording of the brief leads back to its own version, unless that would lose an
        answer, a revision or a repair.
        """
        current, base = self._current(name), self._notes.latest(name)
        if current and base and base.version not in self._waiting(name):
            base = self._notes.of(current) or base
        same = self._notes.latest(name, digest)
        if base and same and base.brief_digest != digest and _amendments(same) == _amendments(base):
            return same
        return base

    def _waiting(self, name: str) -> list[int]:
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

    def _still_serves(self, stored: Stored, opening: Opening, is_same_file: bool) -> bool:
        is_same = (is_same_file and not self._answers) or opening.repeats(stored, self._settings)
        return is_same and still_fits(stored, opening.job, self._settings)

    def _to_revise(self, reference: str) -> Version:
        """A name means the current version or, until there is one, the latest draft."""
        if "@" not in reference:
            versions = self._stores.versions.history(reference)
            drafts = [one for one in versions if one.status == "draft"]
            if drafts and not any(one.current for one in versions):
                return drafts[-1]
        return self._stores.versions.find(reference)

    def _stored(self, name: str, number: int, noted: Noted | None) -> Stored:
        return Stored(self._stores.versions.workflow(name, number), _read(noted))

    def _offer(self, tools: Mapping[str, ToolSpec], workflow: Workflow) -> dict[str, ToolSpec]:
        """A tool that is off here stays if the workflow has it, as it may be on for the workers."""
        used = {name for step in workflow.steps for name in step.tools_in(workflow)}
        return self._tools.offer(tools) | {name: tools[name] for name in used & tools.keys()}

    def _openings(self, tools: Mapping[str, ToolSpec]) -> Openings:
        return Openings(tools, self._settings, self._answers)

    def _check_text(self, what: str, text: str) -> None:
        if not (isinstance(text, str) and text.strip()):
            raise InputError(f"{what} is empty")
        if len(text.encode(errors="replace")) > (most := self._settings.max_brief_bytes):
            raise TooLargeError(f"{what} is {too_large(most, 'BRIEFRUN_MAX_BRIEF_BYTES')}")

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
        # That a version was once approved says nothing of a brief that it departs from.
        version = Releases(self._stores).add(checked, promote=promote and not review.findings)
        if notes:
            self._notes.save(version, brief_digest, notes.model_dump(mode="json"))
        return Proposal(
            version=version,
            workflow=workflow,
            warnings=[*checked.compiled.warnings, *warnings.of(workflow, checked.tools)],
            changes=diff(since, workflow) if since else [],
            model_calls=calls,
            review=review,
        )


def _read(noted: Noted | None) -> Notes | None:
    """Notes with no review only record which brief a version came from."""
    return Notes.model_validate(noted.notes) if noted and "review" in noted.notes else None


def _amendments(noted: Noted) -> Any:
    return noted.notes.get("amendments", [])


def _repeats(state: RunState, changes: list[Change]) -> Iterator[str]:
    changed = {change.step for change in changes}
    for step in (step for step in state.steps if step.id in changed):
        if any(todo.status == "done" for todo in (step, *step.subtasks)):
            yield (
                f'Step "{step.id}" has changed, so `retry --version` repeats what it has done '
                "in this run."
            )
