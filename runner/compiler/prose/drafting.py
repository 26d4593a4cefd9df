"""Compiling a brief with prose: outline it, build its steps in order, and validate the whole."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NoReturn

from runner.compiler.asking import Asker
from runner.compiler.loading import Compiled, SourceFile, names_wanted, validate_parsed
from runner.compiler.parsed import Parsed
from runner.compiler.prose import clauses, cues, ordering
from runner.compiler.prose.building import Builder, branch_of
from runner.compiler.prose.conditions import Condition
from runner.compiler.prose.context import Built, Context
from runner.compiler.prose.finishing import allowing_for_skips, finish, input_schemas, only_when
from runner.compiler.prose.inputs import find_inputs
from runner.compiler.prose.memo import Memo, Notes
from runner.compiler.prose.naming import Namer
from runner.compiler.prose.outlining import Outliner, Task, remark_warning
from runner.compiler.shortlist import parameters_of
from runner.errors import Fault, InvalidWorkflowError
from runner.settings import Limits
from runner.workflow import ToolSpec
from runner.workflow.kinds import Kind
from runner.workflow.names import RESERVED_NAMES


def draft(
    file: SourceFile,
    tools: Mapping[str, ToolSpec],
    limits: Limits,
    asker: Asker,
    earlier: Notes | None,
) -> tuple[Compiled, Notes]:
    """`earlier` are the notes of the last compilation. No tool is run."""
    memo = Memo(earlier)
    drafter = _Drafter(file, tools, asker, memo)
    workflow = validate_parsed(drafter.write(), file.path, tools, limits)
    return Compiled(workflow, file.brief, "model", tuple(drafter.warnings)), memo.notes


class _Drafter:
    def __init__(
        self, file: SourceFile, tools: Mapping[str, ToolSpec], asker: Asker, memo: Memo
    ) -> None:
        self.warnings: list[str] = []
        self._file, self._tools, self._memo = file, tools, memo
        self._document, prose = dict(file.parsed.document), file.parsed.prose
        self._lines = {at: line for at, line in file.parsed.lines.items() if at[:1] != ("steps",)}
        self._steps: list[dict[str, Any]] = []
        self._written: list[dict[str, Any]] = self._document["steps"]
        self._written_so_far = 0
        self._guards: list[str] = []
        """What each `stop` so far asks of the steps after it."""

        self._goal = self._document.get("goal", "")
        self._declared: dict[str, Any] = self._document.get("inputs") or {}
        ids = [step["id"] for step in self._written]
        taken = {*RESERVED_NAMES, *ids, *(one.fields.get("id", "") for one in prose)}
        is_open = "inputs" not in self._document or any(one.section == "Inputs" for one in prose)
        parameters = {name for spec in tools.values() for name in parameters_of(spec)}
        named = find_inputs(self._goal, prose, parameters, asker, memo) if is_open else []
        inputs = {name: Kind() for name in named if name not in taken}
        inputs |= {name: Kind.of_schema(schema) for name, schema in self._declared.items()}

        is_english = clauses.is_english(" ".join(one.text for one in prose))
        self._outliner = Outliner(tools, asker, memo, [*inputs, *ids], is_english=is_english)
        asides = (one.text for one in prose if not one.is_item or one.section == "other")
        self._context = Context(
            tools=tools,
            asker=asker,
            chooser=self._outliner.chooser,
            namer=Namer({*taken, *inputs}, names_wanted(self._document)),
            background="\n".join([self._goal, *asides]),
            is_english=is_english,
            inputs=inputs,
            may_add_inputs=is_open,
        )

    def write(self) -> Parsed:
        context, document, tasks = self._context, self._document, self._outline()
        earlier = {key: entry["steps"] for key, entry in self._memo.earlier("steps")}
        for key, name in zip(tasks, list(context.namer.name_all(tasks, earlier)), strict=True):
            self._take_written(tasks[key].passage.position)
            self._take(tasks[key], key, name)
        self._take_written(len(self._written))
        if not self._steps:
            self._refuse("there are no steps. List them under a heading: ## Steps", 1)

        self.warnings += map(remark_warning, self._outliner.remarks)
        self._memo.keep("background", context.background)
        document["steps"] = finish(self._steps, {step["id"] for step in self._written})
        if "output" in document and "output" not in self._file.parsed.document:
            document["output"] = allowing_for_skips(document["output"], document["steps"])
        if added := [name for name in context.inputs if name not in self._declared]:
            document["inputs"] = self._declared | input_schemas(added, self._steps, self._tools)
        return Parsed(document, self._lines)

    def _outline(self) -> dict[str, Task]:
        """The tasks in order, each under a key that changes with anything that decides it."""
        outliner = self._outliner
        outliner.read(self._goal, self._file.parsed.prose, has_calls=bool(self._written))
        if any(map(cues.ANY_ORDER.search, outliner.remarks)):
            outliner.tasks = list(
                ordering.in_working_order(outliner.tasks, self._tools, self._context.inputs)
            )
        ordering.place_approvals(outliner, written_steps=len(self._written))
        keyed, branches = {}, list[str]()
        for task in outliner.tasks:
            clause, loop = task.clause, task.passage.fields.get("forEach")
            answered = branches if clause.is_otherwise else []
            keyed[
                self._memo.key("steps", clause.whole, task.check, task.choice.tool, answered, loop)
            ] = task
            if words := branch_of(clause):
                branches = [*answered, words]
        return keyed

    def _take_written(self, up_to: int) -> None:
        for index in range(self._written_so_far, up_to):
            for place, line in self._file.parsed.lines.items():
                if place[:2] == ("steps", index):
                    self._lines["steps", len(self._steps), *place[2:]] = line
            self._append(self._written[index], line=None)
        self._written_so_far = max(up_to, self._written_so_far)

    def _take(self, task: Task, key: str, name: str) -> None:
        context, clause, line = self._context, task.clause, task.passage.line
        if clause.is_otherwise and not context.branches:
            self._refuse(
                '"otherwise" follows no "if". After a refused approval, a run just ends', line
            )
        if clause.opens_sentence and not clause.is_otherwise and branch_of(clause):
            context.branches = {}
        built = self._recalled(task, key, name) or Builder(context, task, name).build()
        self._memo.keep(key, asdict(built))
        self.warnings += built.warnings
        if built.own:
            kept = context.branches if clause.is_otherwise else {}
            context.branches = kept | {branch_of(clause) or clause.whole: Condition(*built.own)}
        if built.output is not None and ("output" in self._document or built.condition):
            self.warnings.append(f"{remark_warning(clause.whole)}: write it under Output.")
        elif built.output is not None:
            self._document["output"] = built.output

        fields = {key: value for key, value in task.passage.fields.items() if key != "id"}
        when = fields.pop("when", None)
        for step in built.steps:
            is_main = step is built.steps[-1] and "approval" not in step
            own = fields if is_main else {key: fields[key] for key in fields.keys() & {"needs"}}
            self._append(only_when(step | own, [when]), line)
        if clause.kind == "stop":
            self._stop(built.condition and Condition(*built.condition), line)

    def _stop(self, condition: Condition | None, line: int) -> None:
        if condition and condition.loop:
            self._refuse('"stop" cannot depend on an item, as the items run side by side', line)
        self._guards.append(f"{{{{ {condition.negated().expression} }}}}" if condition else "")

    def _append(self, step: dict[str, Any], line: int | None) -> None:
        place = ("steps", len(self._steps))
        self._lines[place] = line or self._lines[place]
        if "" in self._guards:
            self._refuse('this step comes after a "stop" that has no condition', self._lines[place])
        self._steps.append(only_when(step, self._guards))
        self._context.add(step)

    def _recalled(self, task: Task, key: str, name: str) -> Built | None:
        if (noted := self._memo.recall(key)) is None:
            return None
        built, words = Built(**noted), f"{task.clause.whole} {task.check}"
        if built.steps and name:
            built.steps[-1]["id"] = name
        if not self._context.still_holds(built, words, self._memo.recall("background") or ""):
            return None
        for added in built.inputs:
            self._context.inputs.setdefault(added, Kind())
        return built

    def _refuse(self, message: str, line: int) -> NoReturn:
        raise InvalidWorkflowError([Fault(message, file=str(self._file.path), line=line)])
