"""From one task of the outline to its steps, given the values that exist by then."""

import re
from typing import Any

from runner.compiler import stated
from runner.compiler.binding import Binder, Bound
from runner.compiler.meaning import Interpreter
from runner.compiler.prose import clauses, conditions, cues
from runner.compiler.prose.choosing import AGENT, NOTHING, Choice
from runner.compiler.prose.clauses import Clause
from runner.compiler.prose.conditions import OF_EACH_ITEM, Condition
from runner.compiler.prose.context import Built, Context
from runner.compiler.prose.outlining import Task
from runner.compiler.values import Value, Values, expression_for, roots_of
from runner.compiler.words import as_name, terms_of, words_of
from runner.workflow import Step, ToolSpec
from runner.workflow.kinds import Kind, kind_of, result_of
from runner.workflow.templates import as_literal
from runner.workflow.wording import listing, quoted

_MOST_LOOK_UPS = 3
_OUTPUT = ToolSpec(
    name="finish",
    description="Give the result of the job.",
    parameters={"type": "object", "properties": {"output": {}}, "required": ["output"]},
)


class Builder:
    def __init__(self, context: Context, task: Task, name: str) -> None:
        self._context, self._task, self._clause, self._name = context, task, task.clause, name
        self._built = Built()

    def build(self) -> Built:
        clause, built = self._clause, self._built
        built.condition = condition = self._condition()
        if clause.kind == "output":
            built.output = self._output()
        elif clause.kind == "approval":
            self._add({"approval": as_literal(_question(clause.text))}, condition)
        elif clause.kind == "action":
            is_agent = self._task.choice.tool == AGENT
            self._add(self._agent(condition) if is_agent else self._call(condition), condition)
        return built

    def _add(self, step: dict[str, Any], condition: Condition | None) -> None:
        step = {"id": self._name, "content": self._clause.whole, **step}
        if condition and not condition.loop:
            step["when"] = f"{{{{ {condition.expression} }}}}"
        if self._task.check:
            step |= self._check(step)
        self._built.steps.append(step)

    def _interpreter(self, text: str, *more: Value, has_items: bool = True) -> Interpreter:
        context = self._context
        offered = {name: k for name, k in context.results.items() if name not in context.unoffered}
        roots = [*roots_of(context.inputs, offered), *more]
        with_items = not context.is_english or clauses.has(cues.MANY, self._clause.whole)
        if written := self._task.passage.fields.get("forEach"):
            item = kind_of(written, context.inputs | context.results).at(0)
            roots, with_items = [*roots, Value("item", "item", item, written[3:-3])], False
        values = Values(roots, f"{self._clause.whole} {text}", with_items=with_items)
        if not has_items:
            values.drop_items()
        return Interpreter(values, text, context.background)

    def _items(self) -> list[Value]:
        """An item of each list that the step may go through."""
        return [one for one in self._interpreter("").values if one.expression == "item"]

    def _condition(self) -> Condition | None:
        branches, words = self._context.branches, branch_of(self._clause)
        own = self._built.own = branches.get(words) or self._own_condition()
        others = [one for key, one in branches.items() if key != words]
        parts = [one.negated() for one in others if self._clause.is_otherwise]
        return conditions.all_of([*parts, *filter(None, [own])])

    def _own_condition(self) -> Condition | None:
        clause, parts = self._clause, []
        if words := clause.condition:
            found = self._work_out(words) or self._judged(words)
            parts.append(found.negated() if clause.is_negated else found)
        if words := self._filter():
            picking = self._work_out(words)
            parts.append(picking if picking and picking.loop else OF_EACH_ITEM)
        return conditions.all_of(parts)

    def _filter(self) -> str:
        """`each late loan` picks among the loans, unless it was late ones that were listed."""
        items, action = self._items(), self._clause.action
        if not items or self._clause.filter:
            return self._clause.filter if items else ""
        for item in items:
            listed = self._context.results.get(item.loop or "", Kind()).description
            words = " ".join(clauses.modifiers(action, item.label))
            if terms_of(words) - terms_of(listed):
                return f"the {item.label} is {words}"
        return ""

    def _work_out(self, words: str) -> Condition | None:
        return conditions.work_out(words, self._interpreter(words), self._context.asker)

    def _judged(self, words: str) -> Condition:
        """A condition that takes judgement is put to a model on every run."""
        if clauses.has(cues.EACH_ONE, self._clause.whole) and self._items():
            return OF_EACH_ITEM
        name = self._context.namer.name(Choice(AGENT, as_name(" ".join(words_of(words)[-2:]))))
        question = f"Answer true or false: {words}."
        step = {
            "id": name,
            "content": question,
            "toolNames": [],
            "outputSchema": {"type": "boolean"},
        }
        self._built.steps.append(step)
        self._context.add(step)
        return Condition(expression_for(name, "steps"), None)

    def _agent(self, condition: Condition | None) -> dict[str, Any]:
        """It is given the results so far. Only `for each` over a list makes it many calls."""
        said = terms_of(self._clause.whole)
        loop = next((item.loop for item in self._items() if item.terms & said), None)
        loop = condition.kept_items() if condition and condition.loop else loop
        is_many = clauses.has(cues.EACH_ONE, self._clause.whole)
        return {"forEach": f"{{{{ {loop} }}}}"} if loop and is_many else {}

    def _call(self, condition: Condition | None) -> dict[str, Any]:
        spec, text = self._context.tools[self._task.choice.tool], self._clause.action
        if self._clause.filter and condition:
            text = text.replace(self._clause.filter, " ".join(self._clause.filter.split()[:2]))
        if clauses.has(cues.ANY_IF, text):
            return self._left_to_a_model(spec, "its condition could not be told from its action")
        bound = self._bind(spec, text, _MOST_LOOK_UPS)
        if bound.missing:
            return self._left_to_a_model(spec, f"nothing gives its {listing(bound.missing)}")
        loops = {value.loop for meaning in bound.args.values() for value in meaning.values}
        loops = (loops | {condition and condition.loop}) - {None}
        items = condition.kept_items() if condition and condition.loop else next(iter(loops), None)
        if len(loops) > 1 or (loops and not items):
            return self._left_to_a_model(spec, "it needs more than a loop over one list")
        step = _as_call(spec, bound) | ({"forEach": f"{{{{ {items} }}}}"} if items else {})
        self._warn_of_guesses(step, text)
        return step

    def _left_to_a_model(self, spec: ToolSpec, why: str) -> dict[str, Any]:
        self._warn(f"is left to a model with {spec.name}, because {why}")
        return {"toolNames": [spec.name]}

    def _warn(self, words: str) -> None:
        self._built.warnings.append(f"Step {quoted(self._name)} {words}.")

    def _bind(self, spec: ToolSpec, text: str, look_ups: int) -> Bound:
        """Where an argument has no source, add the look-up or the input that gives it."""
        bound = Binder(spec, self._interpreter(text), self._context.asker).bind()
        for name in bound.missing[: look_ups and 1]:
            if self._look_up(name, spec) or self._add_input(name, spec):
                return self._bind(spec, text, look_ups - 1)
        return bound

    def _look_up(self, argument: str, wanting: ToolSpec) -> bool:
        context, wanted = self._context, terms_of(argument)
        givers = [
            name
            for name, spec in context.tools.items()
            if name != wanting.name
            and not spec.may_change_things
            and any(
                terms_of(key) <= wanted and len(terms_of(key)) > 1
                for key in Kind.of_schema(spec.returns).fields
            )
        ]
        if not givers:
            return False
        text = f"Find the {' '.join(words_of(argument))} for this: {self._clause.text}"
        choice = context.chooser.choose(text, [], [NOTHING], givers)
        if (
            choice.tool == NOTHING
            or (bound := self._bind(context.tools[choice.tool], text, 0)).missing
        ):
            return False
        if any(value.loop for meaning in bound.args.values() for value in meaning.values):
            return False
        name = context.namer.name(choice._replace(noun=words_of(argument)[0]))
        step = {"id": name, "content": text, **_as_call(context.tools[choice.tool], bound)}
        self._built.steps.append(step)
        self._built.warnings.append(
            f"Step {quoted(name)} is not in the brief: {wanting.name} needs its {argument}."
        )
        context.add(step)
        return True

    def _add_input(self, argument: str, spec: ToolSpec) -> bool:
        """`Look up the book`, with no book in sight, means that the book is an input."""
        context, name = self._context, as_name(argument)
        is_new = name and name not in context.inputs | context.results and name != self._name
        if not (context.may_add_inputs and is_new and not context.results):
            return False
        context.inputs[name] = Kind()
        self._built.inputs.append(name)
        self._built.warnings.append(
            f"The brief names no input {quoted(name)}; {spec.name} needs it."
        )
        return True

    def _check(self, step: dict[str, Any]) -> dict[str, Any]:
        words = self._task.check
        kind = result_of(
            Step.model_validate(step).model_copy(update={"for_each": None}), self._context.tools
        )
        interpreter = self._interpreter(words, Value(self._name, "output", kind))
        found = conditions.work_out(words, interpreter, self._context.asker)
        if found and not found.loop and re.search(r"\boutput\b", found.expression):
            return {"doneWhen": f"{{{{ {found.expression} }}}}"}
        return {"judge": words}

    def _output(self) -> Any:
        found = []
        for part in re.split(r",? and |, ", self._clause.text):
            bound = Binder(
                _OUTPUT, self._interpreter(part, has_items=False), self._context.asker
            ).bind()
            meaning = bound.args.get("output")
            if meaning and meaning.values:
                found.append((as_name(meaning.values[0].label.rpartition(".")[2]), meaning.written))
            else:
                self._built.warnings.append(f"The output leaves out {quoted(part)}: no value fits.")
        return found[0][1] if len(found) == 1 else dict(found) or None

    def _warn_of_guesses(self, step: dict[str, Any], text: str) -> None:
        written = " ".join(map(str, [*step["args"].values(), step.get("forEach")]))
        for constant in stated.marked(text):
            if str(as_literal(constant)) not in written:
                self._warn(f"makes no use of {constant!r}")
        for name, value in step["args"].items():
            if isinstance(value, bool) and not terms_of(name) & terms_of(text):
                self._warn(f"sets {name} to {str(value).lower()}, which its text does not state")
        if self._task.choice.is_far:
            self._warn(f"has no word in common with its tool, {step['tool']}")


def branch_of(clause: Clause) -> str:
    """The words that decide whether it runs. The clauses of one branch have the same."""
    return "unless " * clause.is_negated + clause.condition + clause.filter


def _as_call(spec: ToolSpec, bound: Bound) -> dict[str, Any]:
    return {"tool": spec.name, "args": {name: one.written for name, one in bound.args.items()}}


def _question(text: str) -> str:
    return next((one for one in stated.quotations(text) if one.endswith("?")), "Go ahead?")
