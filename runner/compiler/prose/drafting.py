"""Compiling a brief with prose: outline it, build its steps in order, and validate the whole."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from runner.compiler import stated
from runner.compiler.asking import Asker
from runner.compiler.loading import Compiled, SourceFile, names_wanted, validate_parsed
from runner.compiler.parsed import Parsed
from runner.compiler.prose import clauses
from runner.compiler.prose.building import Builder, Built, Context
from runner.compiler.prose.choosing import AGENT, APPROVAL, Choice
from runner.compiler.prose.conditions import Condition
from runner.compiler.prose.finishing import allowing_for_skips, finish, input_schemas
from runner.compiler.prose.memo import Memo, Notes
from runner.compiler.prose.outlining import Outliner, Task, remark_warning
from runner.compiler.shortlist import parameters_of
from runner.compiler.words import as_name, plural, terms_of
from runner.errors import Fault, InvalidWorkflowError
from runner.settings import Limits
from runner.workflow import Step, ToolSpec
from runner.workflow.drift import step_misfits
from runner.workflow.kinds import Kind
from runner.workflow.names import RESERVED_NAMES
from runner.workflow.schemas import Schema

_SPEAKS_OF_ORDER = re.compile(r"\b(?:sensible|any|right|whichever) order\b|comes (?:last|first)")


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
        self._document = dict(file.parsed.document)
        self._lines = {
            place: n for place, n in file.parsed.lines.items() if place[:1] != ("steps",)
        }
        self._steps: list[dict[str, Any]] = []
        self._written: list[dict[str, Any]] = self._document["steps"]
        self._written_so_far = 0
        self._guards: list[str] = []
        self._taken = {*RESERVED_NAMES, *(step["id"] for step in self._written)}
        self._taken |= {one.fields["id"] for one in file.parsed.prose if "id" in one.fields}
        self._wanted = names_wanted(self._document)

        goal, prose = self._document.get("goal", ""), file.parsed.prose
        is_english = clauses.is_english(" ".join(one.text for one in prose))
        self._outliner = Outliner(tools, asker, memo, is_english=is_english)
        self._declared: dict[str, Any] = self._document.get("inputs") or {}
        says_more = any(one.section == "Inputs" for one in prose)
        may_add = says_more or "inputs" not in self._document
        inputs = {name: Kind() for name in (self._outliner.inputs(goal, prose) if may_add else ())}
        inputs = {name: kind for name, kind in inputs.items() if name not in self._taken}
        inputs |= {name: Kind.of_schema(schema) for name, schema in self._declared.items()}
        self._taken |= inputs.keys()
        background = [
            goal,
            *(one.text for one in prose if not one.is_item or one.section == "other"),
        ]
        self._context = Context(
            tools,
            asker,
            self._outliner.chooser,
            "\n".join(background),
            is_english,
            self._name_for,
            inputs,
            may_add,
        )

    def write(self) -> Parsed:
        context, prose = self._context, self._file.parsed.prose
        nouns = [*context.inputs, *(step["id"] for step in self._written)]
        tasks = self._outliner.tasks(
            self._document.get("goal", ""), prose, nouns, has_calls=bool(self._written)
        )
        if any(map(_SPEAKS_OF_ORDER.search, self._outliner.remarks)):
            tasks = list(self._in_working_order(tasks))
        keys = list(self._keys(tasks))
        for task, key, name in zip(tasks, keys, self._names(tasks, keys), strict=True):
            self._take_written(task.passage.position)
            self._take(task, key, name)
        self._take_written(len(self._written))
        if not self._steps:
            message = "there are no steps. List them under a heading: ## Steps"
            raise InvalidWorkflowError([Fault(message, file=str(self._file.path), line=1)])

        self.warnings += map(remark_warning, self._outliner.remarks)
        self._memo.keep("background", context.brief)
        self._document["steps"] = finish(
            self._steps, {step["id"] for step in self._written}, self._tools
        )
        if "output" in self._document and "output" not in self._file.parsed.document:
            self._document["output"] = allowing_for_skips(
                self._document["output"], self._document["steps"]
            )
        if context.inputs:
            added = [name for name in context.inputs if name not in self._declared]
            self._document["inputs"] = self._declared | input_schemas(
                added, self._steps, self._tools
            )
        return Parsed(self._document, self._lines)

    def _in_working_order(self, tasks: list[Task]) -> Iterator[Task]:
        """A step whose tool takes a `slug` waits for the step that makes one."""
        while tasks:

            def waits(task: Task) -> bool:
                spec = self._tools.get(task.choice.tool)
                later = {other.choice.noun for other in tasks if other is not task}  # noqa: B023
                return bool(
                    spec and later & parameters_of(spec).keys() - self._context.inputs.keys()
                )

            yield (ready := next((task for task in tasks if not waits(task)), tasks[0]))
            tasks = [task for task in tasks if task is not ready]

    def _keys(self, tasks: list[Task]) -> Iterator[str]:
        condition = ""
        for task in tasks:
            clause = task.clause
            answered = condition if clause.is_otherwise else ""
            loop = task.passage.fields.get("forEach")
            yield self._memo.key(
                "steps", clause.whole, task.check, task.choice.tool, answered, loop
            )
            condition = answered + clause.condition or condition

    def _names(self, tasks: list[Task], keys: list[str]) -> list[str]:
        """A step keeps its id, and one that was reworded takes the id that its tool had."""
        noted = {
            key: entry["steps"] for key, entry in self._memo.earlier("steps") if entry["steps"]
        }
        kept = {key: noted[key][-1]["id"] for key in keys if key in noted}
        spare = [steps[-1] for key, steps in noted.items() if key not in kept]
        for task, key in zip(tasks, keys, strict=True):
            same = [step for step in spare if step.get("tool") == task.choice.tool]
            if same and key not in kept:
                kept[key] = same[0]["id"]
                spare.remove(same[0])
        kept = {key: name for key, name in kept.items() if name not in self._taken}
        self._taken |= {*kept.values(), *(s["id"] for key in keys for s in noted.get(key, ()))}

        names = []
        for index, (task, key) in enumerate(zip(tasks, keys, strict=True)):
            is_last = all(
                other.passage is not task.passage for other in tasks[index + 1 : index + 2]
            )
            if is_last and "id" in task.passage.fields:
                names.append(task.passage.fields["id"])
            elif task.clause.kind in ("action", "approval"):
                is_approval = task.clause.kind == "approval"
                names.append(
                    kept.get(key)
                    or self._name_for(
                        Choice(APPROVAL, "") if is_approval else task.choice, task.clause.text
                    )
                )
            else:
                names.append("")
        return names

    def _name_for(self, choice: Choice, text: str = "") -> str:
        said = terms_of(f"{text} {choice.noun}")
        wanted = [name for name in self._wanted if terms_of(name) <= said]
        fallback = "answer" if choice.tool == AGENT else as_name(choice.tool) or "result"
        is_made = choice.noun and terms_of(choice.tool) & terms_of("create new make")
        second = f"new_{choice.noun}" if is_made else ""
        names_an_item = plural(choice.noun) in self._taken
        nouns = [*wanted, "" if names_an_item else choice.noun, second, fallback]
        nouns += (f"{fallback}_{number}" for number in range(2, len(self._taken) + 3))
        name = next(noun for noun in nouns if noun and noun not in self._taken)
        self._taken.add(name)
        return name

    def _take_written(self, up_to: int) -> None:
        for index in range(self._written_so_far, up_to):
            for place, line in self._file.parsed.lines.items():
                if place[:2] == ("steps", index):
                    self._lines["steps", len(self._steps), *place[2:]] = line
            self._append(self._written[index])
        self._written_so_far = max(up_to, self._written_so_far)

    def _take(self, task: Task, key: str, name: str) -> None:
        context = self._context
        built = self._recalled(key, name) or Builder(context, task, name).build()
        self._memo.keep(key, asdict(built))
        self.warnings += built.warnings
        if built.output is not None:
            if "output" in self._document or built.condition:
                self.warnings.append(remark_warning(task.clause.whole) + ": write it under Output.")
            else:
                self._document["output"] = built.output
        if built.condition and task.clause.kind == "stop":
            self._guards.append(Condition(*built.condition).negated().expression)
        if built.condition and task.clause.condition:
            context.condition = Condition(*built.condition)
        for step in built.steps:
            fields = {k: v for k, v in task.passage.fields.items() if k != "id"}
            if "approval" in step or step is not built.steps[-1]:
                fields = {k: v for k, v in fields.items() if k in ("when", "needs")}
            self._lines["steps", len(self._steps)] = task.passage.line
            self._append(step | fields)

    def _append(self, step: dict[str, Any]) -> None:
        if self._guards:
            own = [f"({step['when'][3:-3]})"] if "when" in step else []
            step = step | {"when": f"{{{{ {' and '.join([*self._guards, *own])} }}}}"}
        self._steps.append(step)
        self._context.add(step)

    def _recalled(self, key: str, name: str) -> Built | None:
        """What these same words came to last time, if it still holds."""
        context = self._context
        if (noted := self._memo.recall(key)) is None:
            return None
        built = Built(**noted)
        if built.steps and name:
            built.steps[-1]["id"] = name
        added = (
            {}
            if context.results or not context.may_add_inputs
            else {one: Kind() for one in names_wanted({"steps": built.steps})}
        )
        known = added | context.inputs | context.results
        document = {"steps": built.steps, "inputs": known, "output": built.output}
        gone = set(map(str, stated.marked(self._memo.recall("background") or ""))) - set(
            map(str, stated.marked(context.brief))
        )
        if names_wanted(document) or not all(
            self._still_fits(step, known, gone) for step in built.steps
        ):
            return None
        context.inputs = context.inputs | {
            k: v for k, v in added.items() if k not in context.inputs
        }
        return built

    def _still_fits(self, written: dict[str, Any], known: dict[str, Kind], gone: set[str]) -> bool:
        step = Step.model_validate(written)
        if step.tool and Schema(self._tools[step.tool].parameters).mismatches(
            step.args, templated=True
        ):
            return False
        borrowed = {
            str(value) for value in step.args.values() if not stated.is_stated(value, step.content)
        }
        return not (borrowed & gone or any(step_misfits(step, known, self._tools)))
