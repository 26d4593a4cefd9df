"""Everything that can be known to be wrong with a workflow before it runs."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from pydantic.alias_generators import to_snake

from runner.common.errors import (
    Fault,
    InputError,
    InvalidWorkflowError,
    KeyFault,
    WorkflowTooLargeError,
)
from runner.common.settings import ENV_PREFIX, Limits
from runner.common.wording import Place, choices, describe, listing, nearest, quoted, spell_place
from runner.workflow.document import Workflow
from runner.workflow.failure_checks import failure_faults
from runner.workflow.graph import Graph, references_in
from runner.workflow.kinds import CONDITION_KEYS
from runner.workflow.names import check_input_name
from runner.workflow.parsing import parse_document
from runner.workflow.schemas import Schema
from runner.workflow.scope import RUN_KEYS, check_tick_templates
from runner.workflow.step import Step
from runner.workflow.templates import Reference, TemplateError, parse, templates_in
from runner.workflow.toolspec import ToolSpec
from runner.workflow.values import OversizeError, UnstorableError, encode

MOST_FAULTS = 100

_STORED_AS = {
    "output": "a run's output",
    "forEach": "each item",
    "repeat.collect": "what is collected",
}


def validate(document: Any, tools: Mapping[str, ToolSpec], limits: Limits) -> Workflow:
    """Return the workflow in a document, or raise `InvalidWorkflowError` with its faults."""
    if not isinstance(document, Mapping):
        message = 'a workflow must be an object with a "name" and "steps"'
        raise InvalidWorkflowError([Fault(message)])
    if any(islice(_steps_in(document, limits.max_nesting), limits.max_steps, None)):
        raise InvalidWorkflowError([Fault(too_many_steps(limits), ("steps",))])
    try:
        plain = json.loads(encode(document, limits, "max_workflow_bytes"))
    except UnstorableError as error:
        fault = Fault(error.cause if error.place else f"the workflow: {error.cause}", error.place)
        kind = WorkflowTooLargeError if isinstance(error, OversizeError) else InvalidWorkflowError
        raise kind([_with_subject(fault, document)]) from None

    workflow, faults = parse_document(plain)
    faults += islice(Checker(workflow, tools).faults(), MOST_FAULTS + 1)
    if not faults:
        return workflow
    shown = [_with_subject(fault, plain) for fault in faults[:MOST_FAULTS]]
    if len(faults) > MOST_FAULTS:
        shown.append(Fault(f"there are more faults than these {MOST_FAULTS}"))
    raise InvalidWorkflowError(shown)


def _steps_in(holder: Any, depth: int) -> Iterator[bool]:
    """One value for each step, also within blocks."""
    steps = holder.get("steps") if depth and isinstance(holder, Mapping) else None
    for step in steps if isinstance(steps, list | tuple) else ():
        yield True
        yield from _steps_in(step, depth - 1)


def too_many_steps(limits: Limits) -> str:
    return f"more steps than the limit of {limits.max_steps:,} ({ENV_PREFIX}MAX_STEPS)"


def no_such_tool(name: str, tools: Mapping[str, ToolSpec]) -> str:
    registered = sorted(one for one, spec in tools.items() if not spec.is_built_in)
    start = f"no tool {quoted(name)}.{nearest(name, sorted(tools))}"
    if name == "wait_for":
        start += ' To wait for an event, give its name first: wait_for("payment", key=order).'
    if name == "block":
        start += " For a block, put its steps in a numbered list under this one, indented."
    if not registered:
        return (
            f"{start} None is registered: "
            f"define it with @tool in tools.py, or name its file in {ENV_PREFIX}TOOLS."
        )
    return f"{start} Registered: {listing(registered)}."


def _with_subject(fault: Fault, document: Mapping[str, Any]) -> Fault:
    """Put the step, input and field of a fault's path at the start of its message."""
    parts = []
    rest = fault.path[:-1] if isinstance(fault, KeyFault) else fault.path
    holder = document
    while rest[:1] == ("steps",) and rest[1:] and isinstance(index := rest[1], int):
        holder, rest = holder["steps"][index], rest[2:]
        name = holder.get("id") if isinstance(holder, Mapping) else None
        parts.append(f"step {quoted(name) if name and isinstance(name, str) else index + 1}")
    if rest[:2] == ("undo", "args") and rest[2:]:
        parts, rest = [*parts, "undo"], rest[1:]
    match rest:
        case ("args", argument, *place) if parts:
            within = f" at {spell_place(tuple(place))}" if place else ""
            parts.append(f"argument {quoted(str(argument))}{within}")
            rest = ()
        case ("inputs", str(name), *_):
            parts.append(f"input {quoted(name)}")
            rest = rest[2:]
    if rest:
        parts.append(spell_place(rest))
    return Fault(": ".join([*parts, fault.message]), fault.path)


class Checker:
    """Checks names, references and cycles, and has each step check what is special to its kind."""

    def __init__(self, workflow: Workflow, tools: Mapping[str, ToolSpec]) -> None:
        self.workflow = workflow
        self.tools = tools
        self._inputs = workflow.inputs or {}
        self._schemas: dict[str, Schema] = {}
        self._indexes: dict[str, int] = {}
        for index, step in enumerate(workflow.steps):
            if step.id:
                self._indexes.setdefault(step.id, index)
        self.steps = {step.id: step for step in workflow.steps}
        self.blocks: tuple[Step, ...] = ()
        """The blocks that these steps are within, outermost first. `steps` are the workflow's."""
        self._outer_steps: set[str] = set()
        self._declares_inputs = workflow.inputs is not None
        self._names = dict.fromkeys([*self._inputs, *self._indexes, "input", "steps", "run"])

    def within(self, block: Step) -> "Checker":
        """A checker for the steps of a block, which also see all that the block sees."""
        inner = Checker(self.workflow.block(block), self.tools)
        inner.steps, inner.blocks, inner._schemas = self.steps, (*self.blocks, block), self._schemas
        inner._inputs, inner._declares_inputs = self._inputs, self._declares_inputs
        inner._outer_steps = self._outer_steps | self._indexes.keys()
        inner._names |= self._names | dict.fromkeys(block.failure_names)
        return inner

    def faults(self) -> Iterator[Fault]:
        for name, schema in (self.workflow.inputs or {}).items():
            yield from self._input(name, schema, ("inputs", name))
        yield from self.unknown_tools(() if self.blocks else self.workflow.tool_names)
        for index, step in enumerate(self.workflow.steps):
            path = ("steps", index)
            yield from self._id(step, index, (*path, "id"))
            # If the key that marks its kind could not be parsed, that is already a fault.
            own = step.faults(self) if getattr(step, step.kind, None) != "" else ()
            for fault in chain(own, _options_without_for_each(step), failure_faults(step, self)):
                yield replace(fault, path=path + fault.path)
            for key, source in step.templates.items():
                if key in ("forEach", *CONDITION_KEYS):
                    yield from self._expression(source, (*path, key), step)
                elif key not in ("repeat", "steps"):
                    yield from self._templates(source, (*path, key), step)
            for key, source in (step.call_templates["repeat"] or {}).items():
                if isinstance(source, str):
                    yield from self._expression(source, (*path, "repeat", key), step)
            for key, names in (("needs", step.needs), ("onFailure", step.on_failure)):
                unknown = (name for name in names or () if name not in self._indexes)
                yield from (Fault(self._no_step(name), (*path, key)) for name in unknown)
        yield from self._templates(self.workflow.output, ("output",))
        yield from self._schedule()
        yield from self._concurrency()
        yield from self._cycles()

    @cached_property
    def graph(self) -> Graph:
        named = tuple(step for step in self.workflow.steps if step.id)
        return Graph(self.workflow.model_copy(update={"steps": named}))

    def no_such_tool(self, name: str) -> str:
        return no_such_tool(name, self.tools)

    def unknown_tools(self, names: Iterable[str]) -> Iterator[Fault]:
        unknown = (name for name in names if name not in self.tools)
        return (Fault(self.no_such_tool(name), ("toolNames",)) for name in unknown)

    def parameters(self, tool: str) -> Schema:
        if tool not in self._schemas:
            self._schemas[tool] = Schema(self.tools[tool].parameters)
        return self._schemas[tool]

    def _schedule(self) -> Iterator[Fault]:
        if (schedule := self.workflow.schedule) is None:
            return
        path = ("schedule", "input")
        try:
            check_tick_templates(schedule.input)
        except InputError as error:
            yield Fault(str(error), path)
        if isinstance(given := schedule.input or {}, dict):
            for name, schema in self._inputs.items():
                if "default" not in schema and name not in given:
                    yield Fault(f"a scheduled run needs a value for the input {quoted(name)}", path)

    def _concurrency(self) -> Iterator[Fault]:
        key, path = (
            self.workflow.concurrency and self.workflow.concurrency.key,
            ("concurrency", "key"),
        )
        if faults := list(self._templates(key, path)):
            yield from faults
        elif any(name not in ("input", *self._inputs) for name, _ in references_in(key)):
            yield Fault("may use only the inputs, since it is worked out before the run", path)
        elif key and not any(references_in(key)):
            advice = 'as in "{{ customer }}". To limit all runs together, leave it out'
            yield Fault(f"must be a template over the inputs, {advice}", path)

    def _input(self, name: str, written: dict[str, Any], path: Place) -> Iterator[Fault]:
        try:
            check_input_name(name)
        except ValueError as error:
            yield Fault(str(error), path)
        schema = Schema(written)
        problems = schema.faults()
        if not problems and written.get("default") is not None:
            path = (*path, "default")
            problems = schema.mismatches(written["default"])
        yield from (Fault(message, path + place) for place, message in problems)

    def _id(self, step: Step, index: int, path: Place) -> Iterator[Fault]:
        if step.id in self._inputs:
            yield KeyFault("an input has the same name. Rename one of them.", path)
        elif step.id in self._outer_steps:
            yield KeyFault("a step outside its block has the same id. Rename one of them.", path)
        elif self.blocks and (step.id == "undo" or step.id.isdecimal()):
            yield KeyFault('within a block, an id may be neither a number nor "undo"', path)
        elif (first := self._indexes.get(step.id, index)) != index:
            yield KeyFault(f"step {first + 1} has the same id. Rename one of them.", path)

    def _expression(self, source: str | None, path: Place, step: Step) -> Iterator[Fault]:
        if source is None:
            return
        if faults := list(self._templates(source, path, step)):
            yield from faults
        elif parse(source.strip()).expression is None:
            example = (
                "{{ rows }}"
                if _field(path) in ("forEach", "repeat.collect")
                else "{{ count >= 10 }}"
            )
            wanted = f"exactly one {{{{ … }}}}, such as {example}"
            yield Fault(f"must be {wanted}, not {describe(source)}", path)

    def _templates(self, value: Any, path: Place, step: Step | None = None) -> Iterator[Fault]:
        for place, source in templates_in(value):
            try:
                references = parse(source).references
            except TemplateError as error:
                yield Fault(str(error), path + place)
                continue
            own = (*(step.failure_names if step else ()), *(("item",) if self.blocks else ()))
            for reference in (one for one in references if one.name not in own):
                if reference.name in ("output", "item", "previous", "secrets"):
                    message = _misplaced(reference, _field(path), step)
                else:
                    message = self._dangling(reference, source)
                if message:
                    yield Fault(message, path + place)
        for place in _templated_keys(value):
            yield Fault("a key cannot be a template; write {{ {key: value} }}", path + place)

    def _dangling(self, reference: Reference, source: str) -> str | None:
        """What is wrong with a reference, if it leads nowhere."""
        name, key = reference
        if name not in self._names:
            return self._no_name(name, source)
        if name == "steps" and key is None:
            return "\"steps\" must be followed by a step's id, as in steps['step-1']"
        if key is None:
            return None
        if name == "steps" and key not in self._indexes and key not in self._outer_steps:
            return self._no_step(key)
        if name == "run" and key not in RUN_KEYS:
            return f'"run" has no key {quoted(key)}.{choices(key, RUN_KEYS, "Keys")}'
        if name == "input" and self._declares_inputs and key not in self._inputs:
            return f"no input {quoted(key)}.{choices(key, self._inputs, 'Inputs')}"
        return None

    def _no_name(self, name: str, source: str) -> str:
        message = f"no input or step {quoted(name)}."
        if name in ("error", "failed_step"):
            return f'{message} It is known only in a step with "onFailure".'
        if hint := self._within_block(name):
            return f"{hint}. From outside, only the results of its last step can be read"
        for known in self._names:
            if name in known.split("-") and known in source:
                holder = "input" if known in self._inputs else "steps"
                return f"{message} A dash means minus: write {holder}['{known}']."
        return message + choices(name, self._names, "Names")

    def _no_step(self, name: str) -> str:
        if name in self._outer_steps:
            return f"step {quoted(name)} is outside this block"
        unknown = f"no step {quoted(name)}.{choices(name, self._indexes, 'Steps')}"
        return self._within_block(name) or unknown

    def _within_block(self, name: str) -> str | None:
        for block in self.workflow.steps:
            if any(step.id == name for step in block.with_inner_steps()):
                return f"step {quoted(name)} is within the block {quoted(block.id)}"
        return None

    def _cycles(self) -> Iterator[Fault]:
        for cycle in self.graph.cycles():
            if cycle[0] in self._inputs:
                continue
            message = "needs itself"
            if len(cycle) > 1:
                message = (
                    f"needs itself, through {listing(cycle[1:])}. A step needs those that its "
                    'templates name and, unless it sets "needs", the one before it.'
                )
            yield Fault(message, ("steps", self._indexes[cycle[0]]))


def _options_without_for_each(step: Step) -> Iterator[Fault]:
    for name in ("where", "concurrency") if step.for_each is None else ():
        if name in step.options and getattr(step, name) != type(step).model_fields[name].default:
            yield Fault('is for a step with "forEach"', (name,))


def _field(path: Place) -> str:
    """The field of a step, or of the workflow, that a path leads to."""
    return ".".join(map(str, path[2:] or path))


def _misplaced(reference: Reference, field: str, step: Step | None) -> str | None:
    """What is wrong with using, in this field, a name that only some fields know."""
    match reference:
        case ("output", _) if field not in ("doneWhen", "repeat.until", "repeat.collect", "undo"):
            return '"output" is known only in doneWhen and under repeat or undo'
        case ("previous", _) if not (
            step and step.repeat and field in ("args", "doneWhen", "repeat.until")
        ):
            return (
                '"previous" is known only in the args, doneWhen and until of a step with "repeat"'
            )
        case ("item", _) if step is None or step.for_each is None:
            return '"item" is known only in a step with "forEach"'
        case ("item", _) if field == "when":
            return (
                '"item" is not known here, because "when" is for the whole step. To leave some '
                'items out, put the condition in "where"'
            )
        case ("item", _) if field == "forEach":
            return '"item" is not known here: forEach gives the list that the items come from'
        case ("secrets", _) if stored := _stored_as(field, step):
            return f"a secret cannot be used here, because {stored} is stored"
        case ("secrets", key) if not re.fullmatch(r"\w+", key or "", re.ASCII):
            return (
                '"secrets" must be followed by a name of letters, digits and "_", '
                "as in secrets.API_KEY"
            )
    return None


def _stored_as(key: str, step: Step | None) -> str | None:
    own = step.template_fields.get(to_snake(key)) if step else None
    return own.stored_as if own else _STORED_AS.get(key)


def _templated_keys(value: Any, place: Place = ()) -> Iterator[Place]:
    if isinstance(value, dict):
        for key, item in value.items():
            if "{{" in key:
                yield (*place, key)
            yield from _templated_keys(item, (*place, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _templated_keys(item, (*place, index))
