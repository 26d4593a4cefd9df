"""Printing a workflow as a brief that compiles back to the same workflow.

Each part is printed in its readable form where that is sure to be read back exactly. Otherwise it
becomes a `key: JSON` item, which can hold anything.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from runner.compiler.brief.expressions import (
    bare_expression,
    write_arguments,
    write_json,
    write_name,
    write_value,
)
from runner.compiler.brief.fields import NAME_LISTS
from runner.compiler.brief.input_items import limits_type
from runner.compiler.brief.prose import section_named, slugify, split_call, split_value
from runner.compiler.brief.typography import plain_prose
from runner.compiler.formats.parsed import NotationError
from runner.workflow import Step, Workflow
from runner.workflow.field_types import spell_duration
from runner.workflow.kinds import CONDITION_KEYS, read_step
from runner.workflow.step import WrittenCall

_BARE_WORD = re.compile(r"(?!(?i:true|false|null)$)[A-Za-z][\w.@+-]*", re.ASCII)


def to_brief(workflow: Workflow, marks: Mapping[str, str] | None = None) -> str:
    """`marks` has texts to put before some of the steps."""
    head, steps, tail = brief_parts(workflow, marks)
    return "\n".join([head, *steps, *(["", tail] if tail else [])]) + "\n"


def brief_parts(
    workflow: Workflow, marks: Mapping[str, str] | None = None
) -> tuple[str, list[str], str]:
    """The brief in three parts: the text before the steps, each step, and the text after them."""
    document = workflow.to_document()
    options = []
    title = slugify(workflow.name).replace("-", " ").capitalize() or "Workflow"
    if slugify(title) != workflow.name:
        options.append(f"- name: {write_json(workflow.name)}")
    parts = [f"# {title}"]
    if _is_paragraph(workflow.goal):
        parts.append(workflow.goal)
    elif workflow.goal:
        options.append(f"- goal: {write_json(workflow.goal)}")

    if workflow.inputs is not None:
        inputs = [line for pair in workflow.inputs.items() for line in _input(*pair)]
        parts.append(_section("Inputs", inputs or ["None."]))
    head, parts, steps = "\n\n".join([*parts, "## Steps"]), [], []
    for number, step in enumerate(document["steps"], 1):
        mark = f"{marks[step['id']]} " if marks and step["id"] in marks else ""
        steps.append(f"{number}. {mark}{step_text(step, len(f'{number}. '))}")
    if workflow.has_output:
        parts.append(_section("Output", _output(workflow.output)))
    if all(map(_is_paragraph, workflow.instructions.split("\n\n"))):
        parts.append(_section("Instructions", [workflow.instructions]))
    elif workflow.instructions:
        options.append(f"- instructions: {write_json(workflow.instructions)}")
    if workflow.tool_names:
        parts.append(_section("Tools", [f"- `{name}`" for name in workflow.tool_names]))
    if workflow.deadline:
        options.append(f"- deadline: {spell_duration(workflow.deadline)}")
    if workflow.notify:
        options.append(f"- notify: {write_json(document['notify'])}")
    for key in (key for key in ("schedule", "concurrency", "priority") if key in document):
        options.append(f"- {key}: {write_json(document[key])}")
    if options:
        parts.append(_section("Options", options))
    return head, steps, "\n\n".join(parts)


def _section(name: str, lines: list[str]) -> str:
    return "\n".join([f"## {name}", *lines])


def _is_plain(text: Any) -> bool:
    """Whether text can be printed as prose: one tidy line that is not Markdown syntax."""
    return (
        isinstance(text, str)
        and text[:1].isalpha()
        and text.isprintable()
        and plain_prose(text) == text
        and "<!--" not in text
    )


def _is_paragraph(text: str) -> bool:
    return _is_plain(text) and "`" not in text and not section_named(text)


def _input(name: str, schema: dict[str, Any]) -> Iterator[str]:
    rest = dict(schema)
    description = rest.pop("description") if _is_plain(rest.get("description")) else None
    notes = [rest.pop("type")] if isinstance(rest.get("type"), str) else []
    if not notes and not limits_type(rest):
        notes = ["any"]
    if "default" in rest:
        notes.append(f"default {write_json(rest.pop('default'))}")
    is_implied = notes == ["string"] and not rest
    brackets = f" ({', '.join(notes)})" if notes and not is_implied else ""
    yield f"- {write_name(name)}{brackets}" + (f": {description}" if description else "")
    if rest:
        yield f"  - schema: {write_json(rest)}"


def step_text(step: Mapping[str, Any], indent: int) -> str:
    """A step of a document as a list item, without its marker."""
    return "\n".join(_step(read_step(step), " " * indent))


def _step(written: Step, indent: str) -> Iterator[str]:
    in_call = ("id", "args", written.key())
    step = {key: value for key, value in written.to_document().items() if key not in in_call}
    text = f"`{written.id} = {call_text(written.id, written.as_call())}`"
    if _reads_back(step.get("content", ""), text):
        text = f"{step.pop('content')} {text}"
    yield text
    for key, value in step.items():
        if key == "repeat":
            yield f"{indent}- repeat:"
            yield from (
                f"{indent}  - {name}: {field_text(name, one)}" for name, one in value.items()
            )
        else:
            yield f"{indent}- {key}: {field_text(key, value)}"
    for number, inner in enumerate(written.inner_steps, 1):
        first, *rest = _step(inner, indent + " " * len(f"{number}. "))
        yield from (f"{indent}{number}. {first}", *rest)


def call_text(id: str, call: WrittenCall) -> str:
    if call.name is None:
        code = write_value(call.first)
        return code if split_value(f"{id} = {code}") == (id, code) else write_json(call.first)
    first = [] if call.first is None else [write_value(call.first)]
    return f"{call.name}({', '.join(filter(None, [*first, write_arguments(dict(call.args))]))})"


def _reads_back(content: str, call: str) -> bool:
    try:
        return _is_plain(content) and split_call(f"{content} {call}") == (content, call[1:-1])
    except NotationError:
        return False


def field_text(key: str, value: Any) -> str:
    if key in (*CONDITION_KEYS, "forEach", "until", "collect") and (code := bare_expression(value)):
        return f"`{code}`"
    if key == "judge" and _is_plain(value):
        return str(value)
    if key == "undo" and value.keys() <= {"tool", "args"}:
        return f"`{value['tool']}({write_arguments(value.get('args', {}))})`"
    if key in NAME_LISTS:
        return f"[{', '.join(map(_word, value))}]"
    if key in ("timeout", "every"):
        return spell_duration(value)
    if key == "retry" and isinstance(value, dict):
        pairs = (
            f"{name}: {spell_duration(one) if name in ('delay', 'maxDelay') else one}"
            for name, one in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    return _word(value) if key in ("queue", "onError") else write_json(value)


def _word(text: str) -> str:
    return text if _BARE_WORD.fullmatch(text) else write_json(text)


def _output(output: Any) -> list[str]:
    if isinstance(output, dict) and output:
        return [f"- {write_name(key)}: `{write_value(value)}`" for key, value in output.items()]
    return [f"`{write_value(output)}`"]
