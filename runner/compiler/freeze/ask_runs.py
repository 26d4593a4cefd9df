"""Converting a run of `ask` into a run of a workflow with one agent step for each todo.

If the run was given values, its task is a brief and the values are a sample input. If not, the
values are in the task's own text, and those that the calls used become the workflow's inputs.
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
from runner.compiler.freeze.call_groups import CallGroup, describe_in_task_words, group_calls
from runner.compiler.freeze.known_values import Source, with_parts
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
class AgentRun:
    recording: Recording
    calls: dict[str, list[Call]]
    text: str
    """The text in which a value must appear for it to be frozen as a constant."""
    warnings: list[str]
    by_model: Collection[str] = ()
    """The steps whose text a model wrote."""


def ignored_by_rehearsal(brief: Parsed) -> str | None:
    """Name a feature of the brief that a rehearsal would ignore, if it has one."""
    texts = [
        brief.document.get("goal", ""),
        *(" ".join([one.text, *one.details]) for one in brief.prose),
    ]
    if any(has(ASKS_CONSENT, text) for text in texts):
        return "asks for an approval"
    if brief.document["steps"] or any(one.fields or one.inner for one in brief.prose):
        return "has steps with a call or a field"
    has_output = "output" in brief.document or any(one.section == "Output" for one in brief.prose)
    return "has an Output section" if has_output else None


def as_agent_run(
    recording: Recording, tools: Mapping[str, ToolSpec], limits: Limits, name: str | None
) -> AgentRun:
    task = Task.model_validate(recording.input)
    brief = "" if task.values is None else task.task
    parsed = read_brief(brief, limits) if brief.lstrip().startswith(("#", "---")) else None
    written = parsed.document if parsed else {}
    passages = [one.text for one in parsed.prose] if parsed else task.task.splitlines()
    groups = group_calls(
        recording.todos, list(calls_in(recording.transcripts[ANSWER], tools)), tools
    )
    warnings = list(describe_in_task_words(groups, passages, tools, is_brief=bool(brief)))

    work = [call for group in groups for call in group.calls]
    values = _stated_inputs(task.task, work, tools) if task.values is None else task.values
    roots = [Source(*pair) for pair in values.items()]
    roots += [Source(f"the result of {call.tool}", call.result) for call in work]
    sample = [part for root in roots for part in with_parts(root)]
    named = _named(groups, values)
    steps = []
    for id, group in named.items():
        used = [call.tool for call in group.calls]
        own_tools = {"toolNames": used} if set(used) <= tools.keys() else {}
        steps.append(
            {"id": id, "content": _without_sample_values(group.content, sample, brief), **own_tools}
        )
    inputs = {key: {"type": type_of(value)} for key, value in values.items()} | written.get(
        "inputs", {}
    )
    document = {
        "goal": "" if written else _without_sample_values(task.task, sample, brief),
        "instructions": recording.workflow.instructions,
        "toolNames": ()
        if all("toolNames" in one for one in steps)
        else recording.workflow.tool_names,
        **written,
        "name": name or written.get("name") or f"task-{recording.run[:8]}",
        "inputs": inputs,
        "steps": steps,
    }
    if parsed and (ignored := ignored_by_rehearsal(parsed)):
        document.pop("output", None)
        warnings.append(f"The task {ignored}, which this version passes over.")
    converted = replace(
        recording,
        workflow=validate(json.loads(json.dumps(document)), tools, limits),
        input={key: schema.get("default") for key, schema in inputs.items()} | values,
        outputs=dict.fromkeys(named),
        brief=brief or None,
    )
    calls = {id: group.calls for id, group in named.items()}
    by_model = [id for id, group in named.items() if group.is_by_model]
    return AgentRun(
        converted, calls, brief or _options_in(task.task, work, tools), warnings, by_model
    )


def _named(groups: list[CallGroup], inputs: Collection[str]) -> dict[str, CallGroup]:
    named: dict[str, CallGroup] = {}
    for number, group in enumerate(groups, 1):
        stem = as_name(group.calls[-1].tool) if group.calls else ""
        is_free = stem and stem not in {*RESERVED_NAMES, *inputs, *named}
        named[stem if is_free else f"{stem or 'step'}_{number}"] = group
    return named


def _options_in(task: str, calls: list[Call], tools: Mapping[str, ToolSpec]) -> str:
    """The tools' fixed options that the task mentions. They stay constants, not inputs."""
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
        results += with_parts(Source(call.tool, call.result))
    return inputs


def _without_sample_values(text: str, sample: list[Source], brief: str) -> str:
    """Replace this run's values by placeholders, as in a todo like `Save "My first post"`."""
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
