"""A run of `ask`, retold as a run of a workflow with an agent step for each todo.

With values, the task is a brief and they are its sample. Without, the task is itself the sample,
so what it states becomes an input.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runner.compiler import stated
from runner.compiler.brief.reader import read_brief
from runner.compiler.freezing.recording import Call, Recording, calls_in
from runner.compiler.freezing.sources import Source, unfold
from runner.compiler.freezing.tracing import expressions_for, same
from runner.compiler.prose import clauses
from runner.compiler.shortlist import Shortlist, closest, parameters_of
from runner.compiler.words import as_name
from runner.settings import Limits
from runner.workflow import ToolSpec, Workflow
from runner.workflow.names import RESERVED_NAMES
from runner.workflow.schemas import type_of
from runner.workflow.tasks import ANSWER, Task
from runner.workflow.wording import shorten

_KEEPS_NOTES = ("todo_", "scratchpad_", "fail_step")
_SHORTEST_SCRUBBED = 3


@dataclass(eq=False)
class _Piece:
    content: str
    calls: list[Call] = field(default_factory=list)
    is_open: bool = True


@dataclass(frozen=True)
class Retold:
    recording: Recording
    calls: dict[str, list[Call]]
    text: str
    """What may state a constant."""
    warnings: list[str]


def does_work(call: Call, tools: Mapping[str, ToolSpec]) -> bool:
    return call.tool in tools or not call.tool.startswith(_KEEPS_NOTES)


def retell(
    recording: Recording, tools: Mapping[str, ToolSpec], limits: Limits, name: str | None
) -> Retold:
    task = Task.model_validate(recording.input)
    calls = list(calls_in(recording.transcripts[ANSWER], tools))
    shortlist = Shortlist(tools.values(), 0)
    pieces = _pieces(recording, calls, tools, shortlist)
    work = [call for piece in pieces for call in piece.calls]
    values = _stated_inputs(task.task, work, tools) if task.values is None else task.values
    written = (
        read_brief(task.task, limits).document
        if task.values is not None and task.task.lstrip().startswith(("#", "---"))
        else {}
    )
    warnings = list(_restore_conditions(task.task, pieces, shortlist))

    sample = [*(part for name, value in values.items() for part in unfold(Source(name, value)))]
    sample += [
        part for call in work for part in unfold(Source(f"the result of {call.tool}", call.result))
    ]
    brief = task.task if task.values is not None else ""
    taken, steps, by_step = {*RESERVED_NAMES, *values}, [], {}
    for number, piece in enumerate(pieces, 1):
        stem = as_name(piece.calls[-1].tool) if piece.calls else ""
        id = stem if stem and stem not in taken else f"{stem or 'step'}_{number}"
        taken.add(id)
        used = [call.tool for call in piece.calls]
        own_tools = {"toolNames": used} if set(used) <= tools.keys() else {}
        steps.append({"id": id, "content": _scrubbed(piece.content, sample, brief), **own_tools})
        by_step[id] = piece.calls
    document = {
        "name": name or written.get("name") or f"task-{recording.run[:8]}",
        "goal": written.get("goal") or ("" if written else _scrubbed(task.task, sample, brief)),
        "instructions": recording.workflow.instructions,
        "toolNames": recording.workflow.tool_names
        if any("toolNames" not in step for step in steps)
        else (),
        "inputs": {key: {"type": type_of(value)} for key, value in values.items()}
        | written.get("inputs", {}),
        "steps": steps,
    }
    workflow = Workflow.model_validate(document)
    defaults = {key: schema.get("default") for key, schema in document["inputs"].items()}
    outputs = dict.fromkeys(by_step)
    retold = replace(
        recording, workflow=workflow, input=defaults | values, outputs=outputs, brief=brief or None
    )
    options = [
        str(o)
        for call in work
        if call.tool in tools
        for kind in parameters_of(tools[call.tool]).values()
        for o in kind.options
    ]
    return Retold(
        retold,
        by_step,
        brief or " ".join(o for o in options if stated.spelling(o, task.task)),
        warnings,
    )


def _pieces(
    recording: Recording, calls: list[Call], tools: Mapping[str, ToolSpec], shortlist: Shortlist
) -> list[_Piece]:
    """Each call goes to the todo in progress, or else to the first open one that sounds like it."""
    todos = {todo["id"].removeprefix(f"{ANSWER}."): todo for todo in recording.todos}
    pieces = {id: _Piece(todo["content"]) for id, todo in todos.items()}
    order: list[_Piece] = []
    current = None
    for call in calls:
        if call.tool == "todo_update" and (piece := pieces.get(str(call.args.get("id")))):
            piece.is_open = call.args.get("status") not in ("done", "cancelled")
            current = (
                piece
                if call.args.get("status") == "in_progress"
                else current
                if current is not piece
                else None
            )
            if not piece.is_open and piece not in order:
                order.append(piece)
        elif does_work(call, tools):
            waiting = [one for one in pieces.values() if one.is_open]
            alike = [
                one for one in waiting if call.tool in closest(shortlist.scores(one.content, ()))
            ]
            again = [one for one in order[-1:] if one.is_open and one.calls[-1].tool == call.tool]
            unused = [one for one in [*alike, *again, *waiting] if not one.calls or one in again]
            summary = tools[call.tool].summary if call.tool in tools else "Do the task."
            piece = current or next(iter(unused), None) or _Piece(summary or f"Call {call.tool}.")
            piece.calls.append(call)
            if piece not in order:
                order.append(piece)
    rest = [piece for piece in pieces.values() if piece not in order]
    dropped = [
        pieces[id]
        for id, todo in todos.items()
        if todo["status"] == "cancelled" and not pieces[id].calls
    ]
    return [piece for piece in [*order, *rest] if piece not in dropped]


def _stated_inputs(task: str, calls: list[Call], tools: Mapping[str, ToolSpec]) -> dict[str, Any]:
    """The arguments that the task spells out, named by their label or their parameter."""
    inputs: dict[str, Any] = {}
    known: list[Source] = []
    parts = list(unfold(Source("", task)))[1:]
    for call in calls:
        kinds = parameters_of(tools[call.tool]) if call.tool in tools else {}
        for name, value in call.args.items():
            is_plain = (
                type(value) in (str, int, float)
                and value != ""
                and name in kinds
                and not kinds[name].options
            )
            is_new = not (
                any(same(value, one) for one in inputs.values())
                or expressions_for(name, value, known)
            )
            if (
                is_plain
                and is_new
                and stated.is_stated(value.strip() if isinstance(value, str) else value, task)
            ):
                labels = (
                    part.expression.split("'")[1]
                    for part in parts
                    if same(part.value, value) and "'" in part.expression
                )
                stem = as_name(next(labels, name)) or "value"
                inputs[
                    stem if stem not in {*inputs, *RESERVED_NAMES} else f"{stem}_{len(inputs) + 1}"
                ] = value
        known += unfold(Source(call.tool, call.result))
    return inputs


def _restore_conditions(task: str, pieces: list[_Piece], shortlist: Shortlist) -> Iterator[str]:
    """A model's todo may leave out the `if` of the task. Yields a warning for each that is lost."""
    lines = (re.sub(r"^\s*(?:[-*+]|\d+[.)])\s+", "", line) for line in task.splitlines())
    for clause in (
        c for line in lines for one in clauses.sentences(line) for c in clauses.clauses(one)
    ):
        if not (
            clause.condition or clause.is_otherwise or clause.filter or clause.kind == "approval"
        ):
            continue
        meant = closest(shortlist.scores(clause.text, ())) if clause.kind == "action" else []
        matching = [piece for piece in pieces if any(call.tool in meant for call in piece.calls)]
        for piece in matching:
            piece.content = clause.whole
        if not matching:
            yield f'No step comes of "{shorten(clause.whole, 100)}"'


def _scrubbed(text: str, sample: list[Source], brief: str) -> str:
    """A todo such as `Save "My first post"` must not carry this run's values into the next."""
    texts = {
        str(one.value).strip(): one.expression
        for one in reversed(sample)
        if type(one.value) in (str, int, float)
    }
    found = [
        one
        for one in texts
        if len(one) >= _SHORTEST_SCRUBBED and one in text and not stated.spelling(one, brief)
    ]
    if not found:
        return text
    pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(found, key=len, reverse=True)))})(?!\w)"
    return re.sub(pattern, lambda match: f"<{texts[match[0]]}>", text)
