"""A run of `ask`, retold as a run of a workflow with an agent step for each todo.

With values, the task is a brief and they are its sample. Without, the task is itself the sample,
so what it states becomes an input.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from runner.common.settings import Limits
from runner.compiler.brief.reader import read_brief
from runner.compiler.formats.parsed import Parsed
from runner.compiler.freeze import constants
from runner.compiler.freeze.call_groups import Piece, pieces_of, with_own_words
from runner.compiler.freeze.known_values import Source, unfold
from runner.compiler.freeze.model_decisions import ASKS_CONSENT, has
from runner.compiler.freeze.provenance import expressions_for, same
from runner.compiler.freeze.recording import Call, Recording, calls_in
from runner.compiler.freeze.word_matching import as_name
from runner.workflow import ToolSpec, validate
from runner.workflow.names import RESERVED_NAMES
from runner.workflow.one_off_tasks import ANSWER, Task
from runner.workflow.schemas import type_of
from runner.workflow.static_types import parameters_of
from runner.workflow.templates.labels import field as labelled
from runner.workflow.templates.labels import labels_in

_SHORTEST_SCRUBBED = 3


@dataclass(frozen=True)
class Retold:
    recording: Recording
    calls: dict[str, list[Call]]
    text: str
    """What may state a constant."""
    warnings: list[str]
    by_model: Collection[str] = ()
    """The steps whose text a model wrote."""


def beyond_rehearsal(brief: Parsed) -> str | None:
    """What a brief has that a model working through it would not honour."""
    texts = [
        brief.document.get("goal", ""),
        *(" ".join([one.text, *one.details]) for one in brief.prose),
    ]
    if any(has(ASKS_CONSENT, text) for text in texts):
        return "asks for an approval"
    if brief.document["steps"] or any(one.fields for one in brief.prose):
        return "has steps with a call or a field"
    has_output = "output" in brief.document or any(one.section == "Output" for one in brief.prose)
    return "has an Output section" if has_output else None


def retell(
    recording: Recording, tools: Mapping[str, ToolSpec], limits: Limits, name: str | None
) -> Retold:
    task = Task.model_validate(recording.input)
    brief = "" if task.values is None else task.task
    parsed = read_brief(brief, limits) if brief.lstrip().startswith(("#", "---")) else None
    written = parsed.document if parsed else {}
    passages = [one.text for one in parsed.prose] if parsed else task.task.splitlines()
    pieces = pieces_of(recording.todos, list(calls_in(recording.transcripts[ANSWER], tools)), tools)
    warnings = list(with_own_words(pieces, passages, tools, is_brief=bool(brief)))

    work = [call for piece in pieces for call in piece.calls]
    values = _stated_inputs(task.task, work, tools) if task.values is None else task.values
    roots = [Source(*pair) for pair in values.items()]
    roots += [Source(f"the result of {call.tool}", call.result) for call in work]
    sample = [part for root in roots for part in unfold(root)]
    named = _named(pieces, values)
    steps = []
    for id, piece in named.items():
        used = [call.tool for call in piece.calls]
        own_tools = {"toolNames": used} if set(used) <= tools.keys() else {}
        steps.append({"id": id, "content": _scrubbed(piece.content, sample, brief), **own_tools})
    inputs = {key: {"type": type_of(value)} for key, value in values.items()} | written.get(
        "inputs", {}
    )
    document = {
        "goal": "" if written else _scrubbed(task.task, sample, brief),
        "instructions": recording.workflow.instructions,
        "toolNames": ()
        if all("toolNames" in one for one in steps)
        else recording.workflow.tool_names,
        **written,
        "name": name or written.get("name") or f"task-{recording.run[:8]}",
        "inputs": inputs,
        "steps": steps,
    }
    if parsed and (lost := beyond_rehearsal(parsed)):
        document.pop("output", None)
        warnings.append(f"The task {lost}, which this version passes over.")
    retold = replace(
        recording,
        workflow=validate(json.loads(json.dumps(document)), tools, limits),
        input={key: schema.get("default") for key, schema in inputs.items()} | values,
        outputs=dict.fromkeys(named),
        brief=brief or None,
    )
    calls = {id: piece.calls for id, piece in named.items()}
    by_model = [id for id, piece in named.items() if piece.is_by_model]
    return Retold(retold, calls, brief or _options_in(task.task, work, tools), warnings, by_model)


def _named(pieces: list[Piece], inputs: Collection[str]) -> dict[str, Piece]:
    named: dict[str, Piece] = {}
    for number, piece in enumerate(pieces, 1):
        stem = as_name(piece.calls[-1].tool) if piece.calls else ""
        is_free = stem and stem not in {*RESERVED_NAMES, *inputs, *named}
        named[stem if is_free else f"{stem or 'step'}_{number}"] = piece
    return named


def _options_in(task: str, calls: list[Call], tools: Mapping[str, ToolSpec]) -> str:
    """One of a tool's fixed options is no sample, and so may stay a constant."""
    kinds = (
        kind
        for call in calls
        if call.tool in tools
        for kind in parameters_of(tools[call.tool]).values()
    )
    return " ".join(
        str(one) for kind in kinds for one in kind.options if constants.spelling(str(one), task)
    )


def _stated_inputs(task: str, calls: list[Call], tools: Mapping[str, ToolSpec]) -> dict[str, Any]:
    """The arguments that the task spells out, named by their label or their parameter."""
    inputs: dict[str, Any] = {}
    results: list[Source] = []
    for call in calls:
        kinds = parameters_of(tools[call.tool]) if call.tool in tools else {}
        for name, value in call.args.items():
            if name not in kinds or kinds[name].options or type(value) not in (str, int, float):
                continue
            is_known = any(same(value, one) for one in inputs.values()) or expressions_for(
                name, value, results
            )
            spelt = value.strip() if isinstance(value, str) else value
            if spelt != "" and not is_known and constants.is_stated(spelt, task):
                labels = (one for one in labels_in(task) if same(labelled(task, one), value))
                stem = as_name(next(labels, name)) or "value"
                is_free = stem not in {*inputs, *RESERVED_NAMES}
                inputs[stem if is_free else f"{stem}_{len(inputs) + 1}"] = value
        results += unfold(Source(call.tool, call.result))
    return inputs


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
        if len(one) >= _SHORTEST_SCRUBBED and one in text and not constants.spelling(one, brief)
    ]
    if not found:
        return text
    pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(found, key=len, reverse=True)))})(?!\w)"
    return re.sub(pattern, lambda match: f"<{texts[match[0]]}>", text)
