"""A workflow's steps as its page shows them, in the notation of briefs."""

from dataclasses import dataclass
from typing import Any

from runner.compiler.brief.printer import call_text, field_text
from runner.web.pages.rendering import as_text
from runner.workflow import Step, Workflow

_SHOWN_APART = ("format", "name", "goal", "inputs", "steps", "notify")


@dataclass(frozen=True)
class PlannedStep:
    step: Step
    call: str
    fields: dict[str, str]
    inner: list["PlannedStep"]


@dataclass(frozen=True)
class Plan:
    inputs: dict[str, str]
    steps: list[PlannedStep]
    options: dict[str, object]


def plan_of(workflow: Workflow) -> Plan:
    options = {key: one for key, one in workflow.to_document().items() if key not in _SHOWN_APART}
    inputs = {name: _in_words(schema) for name, schema in (workflow.inputs or {}).items()}
    return Plan(inputs, [*map(_planned, workflow.steps)], options)


def _in_words(schema: dict[str, Any]) -> str:
    rest = {key: one for key, one in schema.items() if key not in ("type", "description")}
    notes = (f"{key} {as_text(one, None)}" for key, one in rest.items())
    return ", ".join([as_text(schema.get("type", "any"), None), *notes])


def _planned(step: Step) -> PlannedStep:
    in_call = ("id", "content", "args", step.key())
    fields = {key: one for key, one in step.to_document().items() if key not in in_call}
    return PlannedStep(
        step,
        call_text(step.id, step.as_call()),
        {key: field_text(key, value).strip("`") for key, value in fields.items()},
        [*map(_planned, step.inner_steps)],
    )
