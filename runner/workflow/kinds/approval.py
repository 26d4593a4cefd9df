"""A step that asks a person, and holds back the steps that depend on it until they agree."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
)

from runner.workflow.field_types import Condition, not_blank
from runner.workflow.step import Step, TemplateField
from runner.workflow.templates import respace
from runner.workflow.toolspec import ToolSpec
from runner.workflow.value_types import ValueType


class ApprovalStep(Step):
    kind = "approval"
    noun = "an approval"
    usage = 'just its question, as in approval("Refund?")'
    options = frozenset({"timeout"})
    waits_for = "approval"
    template_fields: ClassVar = {
        "unless": TemplateField(is_condition=True),
        "approval": TemplateField(stored_as="a question"),
    }

    approval: Annotated[str, AfterValidator(not_blank), AfterValidator(respace)]
    unless: Condition = None

    def output_type(self, tools: Mapping[str, ToolSpec]) -> ValueType:
        return ValueType.of_value({"approved": True, "note": ""})

    @property
    def arguments(self) -> dict[str, Any]:
        return {"question": self.approval}

    @property
    def waived_if(self) -> str | None:
        return self.unless
