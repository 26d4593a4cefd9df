"""Writing a workflow as the dashboard does: nothing that is stored here becomes current."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from runner.authoring.checking import BriefCheck, as_brief, check_brief
from runner.authoring.compilations import Compilation, Compilations, Task
from runner.authoring.drafting import Drafts, OnQuestion
from runner.authoring.inspecting import Editable, Inspection, Inspector
from runner.common.errors import ConflictError, Fault, InvalidWorkflowError, NotFoundError
from runner.common.guards import UNGUARDED, Guard
from runner.common.wording import counted, listing, quoted
from runner.llm import ModelSettings
from runner.records.version_view import Version
from runner.runs.auditing import audited_in_sql
from runner.runs.stores import Stores
from runner.runs.tool_catalog import ToolCatalog
from runner.workflow import ToolSpec

Drafting = Callable[[OnQuestion | None, Mapping[str, str] | None], Drafts]


class Editor:
    """What `Client.editor` gives. All that it stores is a draft, which waits for approval.

    A model's work goes on in a thread of this process. Its `Compilation` can be read from any
    process, and counts as failed if this one ends first. The audit log gets its entry along with
    the draft.
    """

    def __init__(self, stores: Stores, tools: ToolCatalog, drafting: Drafting) -> None:
        self._stores, self._tools, self._drafting = stores, tools, drafting
        self._compilations = Compilations(stores, self._work)

    def check(self, brief: str) -> BriefCheck:
        """List the faults, warnings and prose in the text of a brief, each with its line.

        It stores nothing, and calls no model.
        """
        return check_brief(brief, self._tools.all(), self._stores.settings)

    def tools(self) -> list[ToolSpec]:
        """List the tools that a brief may call, with the built-in ones last."""
        offered = self._tools.offer(self._tools.all()).values()
        return sorted(offered, key=lambda spec: (spec.is_built_in, spec.name))

    def missing_for_model(self) -> list[str]:
        """List the settings that are still needed before prose can be compiled."""
        return [*ModelSettings.load().missing]

    def open(self, reference: str) -> Editable:
        """Return the text to edit in order to change a version."""
        return Inspector(self._stores, self._tools, self._find(reference)).editable()

    def inspect(self, reference: str) -> Inspection:
        """Return a version's review and warnings, and its brief linked to its steps."""
        version = self._find(reference)
        review = self._drafting(None, None).review(version)
        return Inspector(self._stores, self._tools, version).inspection(review)

    @audited_in_sql("workflow.draft")
    def save(
        self,
        brief: str,
        *,
        opened: str | None = None,
        fresh: bool = False,
        follows: str | None = None,
        guard: Guard = UNGUARDED,
    ) -> Version | Compilation:
        """Store the text of a brief as a draft. If it has prose, start its compilation instead.

        `opened` is the version that the text was taken from. The guard is asked if the workflow
        has a newer one, or if the brief has the name of another workflow. `follows` is the id of
        a compilation that this one replaces, and whose answers it keeps unless it is `fresh`.
        """
        found = self.check(brief)
        if found.name is None:
            faults = (one for one in found.notes if one.kind == "fault")
            raise InvalidWorkflowError(Fault(f.message, (), "brief.md", f.line) for f in faults)
        earlier = self.compilation(follows).task if follows else None
        task = Task(
            kind="compile",
            name=found.name,
            text=brief,
            opened=opened and str(self._find(opened)),
            fresh=fresh,
            answers=earlier.answers if earlier and not fresh else {},
        )
        if found.has_prose:
            return self._start(task, follows, guard)
        if not self._is_latest(task):
            self._ask_if_overtaken(task, guard)
        version = self._drafting(None, None).save(as_brief(brief))
        if follows:
            self.discard(follows)
        return version

    @audited_in_sql("workflow.draft")
    def revise(
        self, reference: str, wish: str, *, follows: str | None = None, guard: Guard = UNGUARDED
    ) -> Compilation:
        """Start to have the model change a version as `wish` describes."""
        self._drafting(None, None).check_text("the change that you ask for", wish)
        version = self._find(reference)
        answers = self.compilation(follows).task.answers if follows else {}
        task = Task(
            kind="revise", name=version.name, opened=str(version), text=wish, answers=answers
        )
        return self._start(task, follows, guard)

    @audited_in_sql("workflow.draft")
    def repair(
        self,
        reference: str,
        run: str | None = None,
        *,
        follows: str | None = None,
        guard: Guard = UNGUARDED,
    ) -> Compilation:
        """Start to have the model fix a version, whose `run` failed or whose tools have changed."""
        version = self._find(reference)
        answers = self.compilation(follows).task.answers if follows else {}
        task = Task(kind="repair", name=version.name, opened=str(version), run=run, answers=answers)
        return self._start(task, follows, guard)

    @audited_in_sql("workflow.draft")
    def answer(self, id: str, answers: Mapping[str, str]) -> Compilation:
        """Answer the questions of a compilation, and return the one that goes on from there."""
        asking = self.compilation(id)
        if asking.status != "asking":
            raise ConflictError(f"this compilation is {asking.status}, and has no open question")
        given = {question: answers.get(question, "") for question in asking.questions}
        self._drafting(None, given)  # It refuses an answer that is empty or too long.

        def check() -> None:
            if self.compilation(id).is_closed:
                raise ConflictError("these questions have already been answered or discarded")

        task = asking.task.model_copy(update={"answers": asking.task.answers | given})
        return self._compilations.start(task, id, check)

    def compilation(self, id: str) -> Compilation:
        """Return a compilation as it stands."""
        return self._compilations.get(id)

    def unfinished(self) -> list[Compilation]:
        """List the latest 20 compilations that are running, ask something or have failed."""
        return self._compilations.unfinished()

    def discard(self, id: str, *, guard: Guard = UNGUARDED) -> None:
        """Take a compilation off the list of unfinished ones. One that is running goes on."""
        self._compilations.close(id, guard)

    def _start(self, task: Task, follows: str | None, guard: Guard) -> Compilation:
        return self._compilations.start(task, follows, lambda: self._ask_if_overtaken(task, guard))

    def _work(self, task: Task, on_question: OnQuestion) -> Version:
        drafts = self._drafting(on_question, task.answers)
        if task.kind == "compile":
            opened = self._find(task.opened) if task.opened and not task.fresh else None
            return drafts.compile_edit(as_brief(task.text), opened).version
        assert task.opened
        if task.kind == "revise":
            return drafts.revise(task.opened, task.text).version
        return drafts.repair(task.run or task.opened).version

    def _find(self, reference: str) -> Version:
        return self._stores.versions.find(reference)

    def _history(self, name: str) -> list[Version]:
        with suppress(NotFoundError):
            return self._stores.versions.history(name)
        return []

    def _is_latest(self, task: Task) -> bool:
        """Whether the brief is the latest version already, as it is when it is sent twice."""
        return any(
            self.open(str(latest)).text == task.text for latest in self._history(task.name)[-1:]
        )

    def _ask_if_overtaken(self, task: Task, guard: Guard) -> None:
        versions = self._history(task.name)
        opened = next((one for one in versions if str(one) == task.opened), None)
        if opened:
            later = (one for one in versions if one.version > opened.version)
            newer = [str(one) for one in later if one.status != "rejected"]
            effect = (
                f"You began from {opened}, and since then {listing(newer)} "
                f"{'have' if newer[1:] else 'has'} been stored. Your draft may lack those changes, "
                "and approving it would undo them."
            )
            guard.ask("Go on from an older version?", [effect] if newer else [])
        elif versions:
            effect = (
                f"There is already a workflow named {quoted(task.name)}, with "
                f"{counted(len(versions), 'version')}. This would be a draft of it, and would "
                "replace it once approved. For a separate workflow, change the brief's heading."
            )
            guard.ask(f"Save it as a draft of {task.name}?", [effect])
