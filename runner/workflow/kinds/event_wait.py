"""A step that waits for an event from outside, and gives its data."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator

from runner.common.errors import Fault
from runner.workflow import names
from runner.workflow.field_types import DocumentModel, KeyTemplate
from runner.workflow.schemas import Schema
from runner.workflow.step import Step, TemplateField, WaitingItems, WrittenCall
from runner.workflow.toolspec import ToolSpec
from runner.workflow.value_types import ValueType

if TYPE_CHECKING:
    from runner.workflow.document import Workflow
    from runner.workflow.validation import Checker


class AwaitedEvent(DocumentModel):
    event: Annotated[str, AfterValidator(names.check_event_name)]
    key: KeyTemplate = "{{ run.id }}"


def _name_or_fields(value: Any) -> Any:
    return {"event": value} if isinstance(value, str) else value


class EventWaitStep(Step):
    kind = "wait_for"
    noun = "a wait for an event"
    usage = 'an event\'s name and perhaps a key, as in wait_for("payment", key=order)'
    options = frozenset({"for_each", "where", "concurrency", "repeat", "timeout"})
    waits_for = "event"
    named_arguments = True
    template_fields: ClassVar = {"wait_for": TemplateField(stored_as="an event's key")}

    wait_for: Annotated[AwaitedEvent, BeforeValidator(_name_or_fields)]
    output_schema: dict[str, Any] | None = None
    concurrency: WaitingItems

    def faults(self, checker: "Checker") -> Iterator[Fault]:
        for place, message in Schema(self.output_schema or {}).faults():
            yield Fault(message, ("outputSchema", *place))

    def output_type(self, tools: Mapping[str, ToolSpec]) -> ValueType:
        return ValueType.of_schema(self.output_schema or {})

    @classmethod
    def fields_of_call(cls, call: WrittenCall) -> dict[str, Any]:
        if call.args.keys() - {"key"}:
            raise ValueError(f"wait_for takes {cls.usage}. A timeout is a sub-item: - timeout: 1d")
        return {"waitFor": {"event": call.first, **call.args}}

    def as_call(self) -> WrittenCall:
        fields = self.wait_for.written_fields()
        return WrittenCall(self.kind, fields.pop("event"), fields)

    @property
    def arguments(self) -> dict[str, Any]:
        return self.wait_for.model_dump()

    @property
    def own_templates(self) -> dict[str, Any]:
        return {"waitFor": self.wait_for and {"key": self.wait_for.key}}

    def identity(self, workflow: "Workflow") -> list[Any]:
        return [*super().identity(workflow), self.output_schema]
