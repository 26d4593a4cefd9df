"""A form for a workflow's inputs, and what was typed into it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runner.authoring.sources import TypedInput
from runner.web.pages.rendering import as_text
from runner.workflow import Workflow

WHOLE = "input"


@dataclass(frozen=True)
class InputField:
    name: str
    schema: Mapping[str, Any]

    @property
    def key(self) -> str:
        return f"{WHOLE}.{self.name}"

    @property
    def is_required(self) -> bool:
        return "default" not in self.schema

    @property
    def kind(self) -> str:
        kind = self.schema.get("type", "")
        return " or ".join(kind) if isinstance(kind, list) else str(kind)

    @property
    def default(self) -> str:
        return "" if self.schema.get("default") is None else as_text(self.schema["default"], None)

    @property
    def choices(self) -> list[str]:
        values = self.schema.get("enum", [True, False] if self.kind == "boolean" else [])
        return [as_text(value, None) for value in values]

    def is_given(self, text: str) -> bool:
        """Whether it was changed. An unchanged default keeps its type, which its text hides."""
        is_text = "" in self.choices if self.choices else not self.kind or "string" in self.kind
        return bool(text or is_text) and (self.is_required or text != self.default)


def fields_of(workflow: Workflow) -> list[InputField]:
    return [InputField(name, schema) for name, schema in (workflow.inputs or {}).items()]


def typed_input(workflow: Workflow, form: Mapping[str, str]) -> TypedInput:
    given = [one for one in fields_of(workflow) if one.key in form and one.is_given(form[one.key])]
    return TypedInput([f"{one.name}={form[one.key]}" for one in given], form.get(WHOLE) or None)
