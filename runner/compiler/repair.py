"""Proposing a version in which a failed or drifted step fits its tool and its data again."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from runner.compiler import stated
from runner.compiler.asking import ATTEMPTS, Asker, text_or_null
from runner.compiler.binding import Binder
from runner.compiler.brief.expressions import write_arguments
from runner.compiler.meaning import Interpreter, Unclear
from runner.compiler.prose import lessons
from runner.compiler.prose.choosing import NOTHING, Chooser
from runner.compiler.values import Value, Values, roots_of
from runner.errors import CompileError, ConflictError
from runner.settings import Limits
from runner.workflow import Graph, Step, TemplateError, ToolSpec, Workflow, validate
from runner.workflow.drift import step_misfits
from runner.workflow.graph import references_in
from runner.workflow.kinds import Kind, kind_of, names_of, output_of
from runner.workflow.schemas import Schema
from runner.workflow.wording import listing, quoted, shorten

_EXPRESSION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_TEMPLATED = ("forEach", "when", "args", "approval", "sleep", "doneWhen", "repeat")


class Repairer:
    """`data` has what a run held: `input`, and the results of the steps that are done.

    The model is told the names and types of those values, and never the values.
    """

    def __init__(
        self,
        workflow: Workflow,
        tools: Mapping[str, ToolSpec],
        asker: Asker,
        data: Mapping[str, Any],
    ) -> None:
        self._workflow, self._tools, self._asker, self._data = workflow, tools, asker, data
        self.warnings: list[str] = []
        self._graph, self._names = Graph(workflow), names_of(workflow, tools)
        for name, value in data.items():
            if not self._names[name].at(0).fields and not self._names[name].fields:
                self._names[name] = Kind.of_value(value)
        self._names["steps"] = Kind(
            fields={step.id: self._names[step.id] for step in workflow.steps}
        )

    def repair(self, failed: str | None, error: str, limits: Limits) -> Workflow:
        """Mend all that no longer fits. If the step that `failed` does fit, bind it anew."""
        document = self._workflow.to_document()
        for index, step in enumerate(self._workflow.steps):
            written = document["steps"][index]
            mended = self._with_sound_templates(step, written)
            fault = self._misfit(Step.model_validate(mended))
            if step.id == failed and step.tool and (fault or mended == written):
                fault = error
            document["steps"][index] = self._rebound(mended, fault) if fault else mended
        if "output" in document:
            document["output"] = self._mend(document["output"], self._interpreter(None))
        repaired = validate(document, self._tools, limits)
        if repaired.digest == self._workflow.digest:
            raise ConflictError(self._why_unchanged(failed))
        return repaired

    def _why_unchanged(self, failed: str | None) -> str:
        if any(step.id == failed and step.tool is None for step in self._workflow.steps):
            return f"step {quoted(str(failed))} has no call or template that repair could mend"
        return "the model proposes no change. If the cause has passed, use `briefrun retry`"

    def _interpreter(self, step: Step | None, error: str = "") -> Interpreter:
        ids = self._graph.ancestors(step.id) if step else list(self._graph.order)
        inputs = {name: self._names[name] for name in self._workflow.inputs or ()}
        roots = roots_of(inputs, {name: self._names[name] for name in ids})
        roots += [Value("input", "input", self._names["input"])] if not inputs else []
        roots += [Value("run.date", "run.date", Kind.of("string"))]
        if step is None:
            return Interpreter(
                Values(roots, "", with_items=False), "", json.dumps(self._workflow.output)
            )
        if step.for_each:
            with suppress(TemplateError):
                roots.append(Value("item", "item", kind_of(step.for_each, self._names).at(0)))
        if step.done_when or step.repeat:
            roots.append(Value("output", "output", output_of(step, self._tools)))
        templates = list(step.templates.values())
        secrets = " ".join(
            f"secrets.{key}" for name, key in references_in(templates) if name == "secrets"
        )
        # An error may name the right constant. One that is this run's own data is no constant.
        held = json.dumps(self._data, ensure_ascii=False)
        hints = [f'"{one}"' for one in stated.marked(error) if str(one) not in held]
        text = " ".join([json.dumps(templates, ensure_ascii=False), *hints])
        return Interpreter(Values(roots, secrets, with_items=False), step.content, text)

    def _with_sound_templates(self, step: Step, written: dict[str, Any]) -> dict[str, Any]:
        mended = dict(written)
        for field in (field for field in _TEMPLATED if field in written):
            mended[field] = self._mend(
                written[field], self._interpreter(Step.model_validate(mended))
            )
        return mended

    def _mend(self, value: Any, interpreter: Interpreter) -> Any:
        if isinstance(value, dict):
            return {key: self._mend(part, interpreter) for key, part in value.items()}
        if isinstance(value, list):
            return [self._mend(part, interpreter) for part in value]
        if not isinstance(value, str) or "{%" in value:
            return value
        return _EXPRESSION.sub(lambda match: self._mend_expression(match, interpreter), value)

    def _mend_expression(self, match: re.Match[str], interpreter: Interpreter) -> str:
        own = {one.label: one.kind for one in interpreter.values if one.label in ("item", "output")}
        try:
            kind_of(match[0], self._names | own)
        except TemplateError as error:
            why = str(error)
        else:
            return match[0]
        code, values = match[1].strip(), interpreter.values
        listed = values.listed(list(values), self._asker.budget)
        question = f"Values: {listed}\nExpression: {code}\nFault: {why}"
        for _ in range(ATTEMPTS):
            keys = {"expression": text_or_null(len(code) + 80)}
            answer = self._asker.ask(lessons.MENDING, question, keys, f"a mended {code}")[
                "expression"
            ]
            try:
                return str(interpreter.expression(answer or "nothing", Kind()).written)
            except Unclear as unclear:
                question += f"\nNot {answer}, as {unclear}."
        raise CompileError(f"the model found nothing to replace {code}: {why} Nothing was stored.")

    def _misfit(self, step: Step) -> str | None:
        if step.tool is None:
            return None
        if step.tool not in self._tools:
            return f"there is no tool {step.tool} any more"
        faults = [*Schema(self._tools[step.tool].parameters).mismatches(step.args, templated=True)]
        faults += [((), message) for _, message in step_misfits(step, self._names, self._tools)]
        return "; ".join(" ".join([*map(str, place), message]) for place, message in faults) or None

    def _rebound(self, written: dict[str, Any], fault: str) -> dict[str, Any]:
        step = Step.model_validate(written)
        fault = shorten(" ".join(self._asker.without_secrets(fault).split()), 600)
        tool = str(step.tool)
        if tool not in self._tools:
            text = f"{step.content} (This was done by {tool}.)"
            tool = Chooser(self._tools, self._asker).choose(text, [], [NOTHING]).tool
        if tool not in self._tools:
            raise CompileError(
                f"the model found no tool to replace {step.tool}. Nothing was stored."
            )
        note = f"This call failed: {step.tool}({write_arguments(step.args)})\nThe error: {fault}\n"
        binder = Binder(self._tools[tool], self._interpreter(step, fault), self._asker, note)
        bound = binder.bind(earlier=step.args)
        for name, one in bound.args.items():
            if any(references_in(step.args.get(name))) and not any(references_in(one.written)):
                self.warnings.append(
                    f"Step {quoted(step.id)} would give every run the {name} {one.written!r}, "
                    f"in place of {step.args[name]}."
                )
        if bound.missing:
            raise CompileError(
                f"step {quoted(step.id)}: nothing gives {tool} its {listing(bound.missing)}. Add "
                "that to the brief as an input or a step. Nothing was stored."
            )
        return written | {
            "tool": tool,
            "args": {name: one.written for name, one in bound.args.items()},
        }
