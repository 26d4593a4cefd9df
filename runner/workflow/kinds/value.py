"""A step that gives a name to the value of a template, and calls nothing."""

from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
)

from runner.workflow.field_types import int_if_whole
from runner.workflow.step import Step, TemplateField, WrittenCall
from runner.workflow.templates import respace


def _not_null(value: Any) -> Any:
    if value is None:
        raise ValueError("must not be null")
    return value


class ValueStep(Step):
    kind = "value"
    noun = "a value"
    options = frozenset({"for_each", "where"})
    template_fields: ClassVar = {"value": TemplateField(stored_as="a value")}

    value: Annotated[
        Any, AfterValidator(_not_null), AfterValidator(int_if_whole), AfterValidator(respace)
    ]

    @classmethod
    def fields_of_call(cls, call: WrittenCall) -> dict[str, Any]:
        return {"value": "{{ none }}" if call.first is None else call.first}

    def as_call(self) -> WrittenCall:
        return WrittenCall(None, self.value)

    @property
    def result_template(self) -> Any:
        return self.value
