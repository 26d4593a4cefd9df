"""A step that calls one tool."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from runner.common.errors import Fault, KeyFault
from runner.workflow.arguments import splices
from runner.workflow.field_types import ToolName
from runner.workflow.step import CALL_OPTIONS, Step, WrittenCall
from runner.workflow.templates import TemplateError
from runner.workflow.toolspec import ToolSpec
from runner.workflow.value_types import ValueType

if TYPE_CHECKING:
    from runner.workflow.document import Workflow
    from runner.workflow.validation import Checker


class ToolStep(Step):
    kind = "tool"
    noun = "a step that calls a tool"
    options = CALL_OPTIONS | {"tool", "args", "undo"}

    tool: ToolName

    def faults(self, checker: "Checker") -> Iterator[Fault]:
        if self.tool not in checker.tools:
            yield KeyFault(checker.no_such_tool(self.tool), ("tool",))
            return
        for place, message in checker.parameters(self.tool).mismatches(self.args, templated=True):
            yield Fault(message, ("args", *place))
        with suppress(TemplateError):  # A template that cannot be read is a fault of its own.
            is_built_in = checker.tools[self.tool].is_built_in
            for name, message in splices(
                self, checker.steps, checker.blocks, is_built_in=is_built_in
            ):
                yield Fault(message, ("args", name))

    def output_type(self, tools: Mapping[str, ToolSpec]) -> ValueType:
        return ValueType.of_schema(spec.returns if (spec := tools.get(self.tool)) else {})

    @classmethod
    def fields_of_call(cls, call: WrittenCall) -> dict[str, Any]:
        return ({"args": call.args} if call.args else {}) | {"tool": call.name}

    def as_call(self) -> WrittenCall:
        return WrittenCall(self.tool, args=self.args)

    @property
    def title(self) -> str:
        return self.tool

    @property
    def arguments(self) -> dict[str, Any]:
        return self.args

    def tools_in(self, workflow: "Workflow") -> tuple[str, ...]:
        return (self.tool,)

    @property
    def needs_model(self) -> bool:
        return super().needs_model or self.tool == "ask_model"
