"""Evaluating every template on made-up values of the shapes that the tools declare.

No tool runs. An error counts as a fault only if any values of those shapes would cause it.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from jinja2 import nodes

from runner.common.errors import Fault
from runner.common.wording import Place, quoted
from runner.workflow import Graph, Scope, Step, ToolSpec, Workflow, holds, make_scope, render
from runner.workflow.for_each import items_of
from runner.workflow.graph import references_in
from runner.workflow.kinds import CONDITION_KEYS
from runner.workflow.static_types import type_of_template, types_of_names
from runner.workflow.templates import TemplateError, parse, templates_in
from runner.workflow.templates.data import DataError
from runner.workflow.tool_drift import within_block
from runner.workflow.value_types import ValueType

_SOME_TIME = datetime(2030, 1, 31, tzinfo=UTC)
_PLAIN = {"integer": 3, "number": 2.5, "boolean": True, "null": None}
_MAY_BE_SKIPPED = "If step {} is skipped or fails, its result is null, and then: "
_UNKNOWN: Any = object()


class _UnknownError(Exception):
    """A template reads a value of which nothing is declared, so it cannot be tried."""


class _Surroundings(NamedTuple):
    """What the steps of a block see from outside, in one trial."""

    values: Scope
    kinds: Mapping[str, ValueType]
    cause: str


class _SampleObject(dict[str, Any]):
    def __init__(self, kind: ValueType) -> None:
        samples = {name: sample_of(part) for name, part in kind.fields.items()}
        super().__init__({name: one for name, one in samples.items() if one is not _UNKNOWN})
        self._unknown = samples.keys() - self.keys()

    def __contains__(self, key: object) -> bool:
        if key in self._unknown:
            raise _UnknownError
        return super().__contains__(key)


def sample_of(kind: ValueType) -> Any:
    if options := [option for option in kind.options if option is not None]:
        return options[0]
    match kind.main:
        case "object":
            return _SampleObject(kind) if kind.fields else _UNKNOWN
        case "array":
            item = sample_of(kind.at(0))
            return _UNKNOWN if item is _UNKNOWN else [item, item]
        case "string":
            return _SOME_TIME.date().isoformat()  # Text that the filters for dates take too.
    return _PLAIN.get(kind.main or "", _UNKNOWN)


def sample_faults(
    workflow: Workflow,
    tools: Mapping[str, ToolSpec],
    seen: Mapping[str, ValueType],
    around: _Surroundings | None = None,
) -> list[Fault]:
    """`seen` has the shapes of the values that a run really held, where no tool declares them."""
    faults = {fault.path: fault for fault in _Trial(workflow, tools, seen, set(), around).faults()}
    handled = {name for one in workflow.steps if one.recovers for name in one.on_failure or ()}
    doubtful: dict[str, set[str]] = {}
    for step in workflow.steps:
        may_fail = (step.on_error == "continue" and not step.for_each) or step.id in handled
        if step.when or step.on_failure or may_fail:
            doubtful.setdefault(step.when or step.id, set()).add(step.id)
    for skipped in doubtful.values():
        for fault in _Trial(workflow, tools, seen, skipped, around).faults():
            faults.setdefault(fault.path, fault)
    return list(faults.values())


class _Trial:
    """One pass over the steps, in which those that are `skipped` give null."""

    def __init__(
        self,
        workflow: Workflow,
        tools: Mapping[str, ToolSpec],
        seen: Mapping[str, ValueType],
        skipped: set[str],
        around: _Surroundings | None,
    ) -> None:
        self._seen, self._around = seen, around
        self._workflow, self._tools, self._skipped = workflow, tools, set(skipped)
        self._graph = Graph(workflow)
        self._kinds = types_of_names(workflow, tools, around.kinds if around else None)
        for name, kind in seen.items():
            if name in self._kinds and sample_of(self._kinds[name]) is _UNKNOWN:
                self._kinds[name] = kind
        self._values = {name: sample_of(self._kinds[name]) for name in workflow.inputs or ()}
        outer_cause = around.cause if around else ""
        self._cause = _MAY_BE_SKIPPED.format(quoted(min(skipped))) if skipped else outer_cause
        self._faults: list[Fault] = []

    def faults(self) -> list[Fault]:
        steps = {step.id: (index, step) for index, step in enumerate(self._workflow.steps)}
        for index, step in map(steps.__getitem__, self._graph.order):
            if not step.when and self._skipped.intersection(self._graph.gates[step.id]):
                self._skipped.add(step.id)
            if step.id in self._skipped:
                self._values[step.id] = None
            elif self._cause and step.when:  # Its own condition may well rule this case out.
                self._values[step.id] = _UNKNOWN
            elif step.on_failure and len(step.on_failure) == 1 and not self._cause:
                self._values[step.id] = self._after_failure(step, ("steps", index))
            else:
                self._values[step.id] = self._result(step, ("steps", index))
        self._try(("output",), "output", render, self._workflow.output, self._scope())
        return self._faults

    def _after_failure(self, step: Step, path: Place) -> Any:
        """The one step that it is for has failed whenever it runs, and so has no result."""
        [failed] = step.on_failure or ()
        kept = self._values[failed]
        self._values[failed], self._cause = None, _MAY_BE_SKIPPED.format(quoted(failed))
        result = self._result(step, path)
        self._values[failed], self._cause = kept, ""
        return result

    def _result(self, step: Step, path: Place) -> Any:
        scope = self._scope() | dict.fromkeys(step.failure_names, "text")
        subject = f"step {quoted(step.id)}"

        def attempt(field: str, work: Callable[[Any, Scope], Any], source: Any) -> Any:
            return source and self._try((*path, field), subject, work, source, scope)

        attempt("when", holds, step.when)
        if step.for_each:
            unfiltered = step.model_copy(update={"where": None})
            items = attempt("forEach", lambda _, names: items_of(unfiltered, names), step.for_each)
            has_items = items is not _UNKNOWN and items
            scope["item"] = items[0] if has_items else sample_of(self._item_type(step))
        attempt("where", holds, step.where)
        if step.inner_steps:
            self._try_block(step, int(path[1]), scope)
        for field, source in step.own_templates.items():
            if field not in ("args", "steps"):
                value = attempt(field, holds if field in CONDITION_KEYS else render, source)
                if source is step.result_template is not None:
                    return self._named(step, value)

        scope["output"] = output = sample_of(step.output_type(self._tools))
        for scope["previous"] in (None, output) if step.repeat else (None,):
            for name, source in step.args.items():
                if any(references_in(source)):
                    value = self._try((*path, "args", name), subject, render, source, scope)
                    self._check_argument(step, (*path, "args", name), value, subject)
        if undo := step.undo_step:
            for name, source in undo.args.items():
                place = (*path, "undo", "args", name)
                value = self._try(place, f"{subject}: undo", render, source, scope)
                self._check_argument(undo, place, value, f"{subject}: undo")
        attempt("doneWhen", holds, step.done_when)
        if step.repeat:
            attempt("repeat", holds, step.repeat.until)
            if isinstance(step.repeat.collect, str):
                return self._collected(step, path, attempt("repeat", render, step.repeat.collect))
        return sample_of(self._kinds[step.id])

    def _try_block(self, step: Step, index: int, scope: Scope) -> None:
        block, kinds = self._workflow.block(step), self._kinds | {"item": self._item_type(step)}
        around = _Surroundings(scope, kinds, self._cause)
        faults = (
            _Trial(block, self._tools, self._seen, set(), around).faults()
            if self._cause  # One skipped step at a time.
            else sample_faults(block, self._tools, self._seen, around)
        )
        self._faults += (within_block(fault, step, index) for fault in faults)

    def _named(self, step: Step, value: Any) -> Any:
        """A list that these samples happen to leave empty says nothing of its items."""
        if value is _UNKNOWN or (value in ([], None) and any(references_in(step.result_template))):
            return _UNKNOWN if self._cause else sample_of(self._kinds[step.id])
        return [value, value] if step.for_each else value

    def _item_type(self, step: Step) -> ValueType:
        with suppress(TemplateError):
            return type_of_template(str(step.for_each), self._kinds).at(0)
        return ValueType()

    def _collected(self, step: Step, path: Place, part: Any) -> Any:
        if part is not _UNKNOWN and not isinstance(part, list):
            self._note((*path, "repeat"), f"step {quoted(step.id)}", "collect must give a list")
        if not (isinstance(part, list) and part):
            return _UNKNOWN
        return [part, part] if step.for_each else part

    def _check_argument(self, step: Step, path: Place, value: Any, subject: str) -> None:
        spec = self._tools.get(step.tool or "")
        wanted = ValueType.of_schema(spec.parameters if spec else {}).fields.get(
            str(path[-1]), ValueType()
        )
        if value is _UNKNOWN or not wanted.types:
            return
        if value is None and not self._cause:  # These samples may have left a list empty.
            return
        given = ValueType.of("null") if value is None else ValueType.of_value(_plain(value))
        # A tool reads a number from text, but does not take a number, or null, for text.
        is_not_text = wanted.types <= {"string", "null"} and not given.types <= wanted.types
        is_absent = value is None and "null" not in wanted.types
        if is_not_text or is_absent or given.cannot_be(wanted):
            problem = f"argument {quoted(str(path[-1]))} must be {wanted}, and would be {given}"
            self._note(path, subject, problem)

    def _scope(self) -> Scope:
        if self._around:
            outer = self._around.values
            return {**outer, **self._values, "steps": {**outer["steps"], **self._values}}
        inputs = self._workflow.inputs or {}
        scope = make_scope(
            self._workflow,
            input={name: self._values[name] for name in inputs},
            outputs={name: one for name, one in self._values.items() if name not in inputs},
            run_id="run",
            scheduled_for=_SOME_TIME,
            last_success=_UNKNOWN,
            secret=lambda name: "secret",
        )
        return scope if inputs else scope | {"input": sample_of(self._kinds["input"])}

    def _try(
        self,
        path: Place,
        subject: str,
        work: Callable[[Any, Scope], Any],
        source: Any,
        scope: Scope,
    ) -> Any:
        if not any(_reads_unknown(source, scope)) and not (self._cause and _has_branches(source)):
            try:
                return work(source, scope)
            except (_UnknownError, DataError):
                pass
            except TemplateError as error:
                self._note(path, subject, str(error))
        return _UNKNOWN

    def _note(self, path: Place, subject: str, problem: str) -> None:
        self._faults.append(Fault(f"{subject}: {self._cause}{problem}", path))


def _reads_unknown(source: Any, scope: Scope) -> Iterator[bool]:
    for name, key in references_in(source):
        value = scope.get(name, _UNKNOWN)
        parts = value if name in ("input", "steps", "run") and type(value) is dict else {}
        yield value is _UNKNOWN or _UNKNOWN in ([parts.get(key)] if key else [*parts.values()])


def _has_branches(source: Any) -> bool:
    """Its own conditions may well rule out the case in which a step is skipped."""
    kinds: Any = (nodes.CondExpr, nodes.If, nodes.And)
    trees = (node for _, template in templates_in(source) for node in parse(template).body)
    return any(isinstance(node, kinds) or node.find(kinds) for node in trees)


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, dict) else value
