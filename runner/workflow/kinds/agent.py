"""A step that a model works, with tools, each time it runs."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    Field,
    StrictBool,
    model_validator,
)

from runner.common.errors import Fault
from runner.workflow.field_types import Count, DocumentModel, ToolNames
from runner.workflow.one_off_tasks import TASK_INPUTS
from runner.workflow.schemas import Schema
from runner.workflow.step import CALL_OPTIONS, Step, WrittenCall
from runner.workflow.toolspec import ToolSpec
from runner.workflow.value_types import ValueType

if TYPE_CHECKING:
    from runner.workflow.document import Workflow
    from runner.workflow.validation import Checker


class Planning(DocumentModel):
    """Makes an agent step a task of its own, which the model may plan. `ask` writes these."""

    mode: Literal["direct", "plan", "plan-direct"] = "plan"
    max_steps: Annotated[Count, Field(le=1000)] = 20
    prompt: str = ""
    require_approval: StrictBool = False
    progress: StrictBool = True

    @model_validator(mode="after")
    def _check_approval(self) -> Self:
        if self.require_approval and self.mode == "direct":
            raise ValueError("the mode direct makes no plan, so there is none to approve")
        return self


class AgentStep(Step):
    kind = "agent"
    noun = "an agent step"
    options = CALL_OPTIONS
    worked_by_model = True

    tool_names: ToolNames | None = None
    output_schema: dict[str, Any] | None = None
    max_turns: Count = 20
    max_tokens: Count | None = None
    planning: Planning | None = None

    def faults(self, checker: "Checker") -> Iterator[Fault]:
        if not self.content.strip():
            yield Fault('needs a "tool" to call, or "content": a task for a model')
        yield from checker.unknown_tools(self.tool_names or ())
        workflow = checker.workflow
        is_task = len(workflow.steps) == 1 and workflow.inputs == TASK_INPUTS
        if self.planning and (self.for_each or self.repeat or not is_task):
            yield Fault("is for the one-step workflows that `ask` makes", ("planning",))
        if self.output_schema is not None:
            for place, message in Schema(self.output_schema).faults():
                yield Fault(message, ("outputSchema", *place))

    def output_type(self, tools: Mapping[str, ToolSpec]) -> ValueType:
        return ValueType.of_schema(self.output_schema or {"type": "string"})

    @classmethod
    def fields_of_call(cls, call: WrittenCall) -> dict[str, Any]:
        if call.args:
            raise ValueError("agent() takes no arguments; it sees the input and the results")
        return {}

    def as_call(self) -> WrittenCall:
        return WrittenCall(self.kind)

    @property
    def arguments(self) -> dict[str, Any]:
        return {}

    def tools_in(self, workflow: "Workflow") -> tuple[str, ...]:
        return workflow.tool_names if self.tool_names is None else self.tool_names

    def identity(self, workflow: "Workflow") -> list[Any]:
        prompt = workflow.goal, workflow.instructions, self.content, repr(self.planning)
        return [*super().identity(workflow), *prompt, self.tools_in(workflow), self.output_schema]
