"""A step that waits for a time."""

from typing import Annotated, Any, ClassVar

from pydantic import (
    BeforeValidator,
)

from runner.common.settings import parse_duration
from runner.workflow.field_types import int_if_whole, spell_duration
from runner.workflow.step import Step, TemplateField, WrittenCall
from runner.workflow.templates import respace


def _duration_or_template(value: Any) -> float | str:
    return respace(value) if isinstance(value, str) and "{{" in value else parse_duration(value)


class SleepStep(Step):
    kind = "sleep"
    noun = "a sleep"
    usage = 'just its duration, as in sleep("5m")'
    waits_for = "time"
    template_fields: ClassVar = {"sleep": TemplateField(stored_as="its end")}

    sleep: Annotated[float | str, BeforeValidator(_duration_or_template)]

    def as_call(self) -> WrittenCall:
        pause = int_if_whole(self.sleep)
        return WrittenCall(self.kind, spell_duration(pause) if isinstance(pause, int) else pause)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"duration": self.sleep}
