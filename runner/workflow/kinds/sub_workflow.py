"""A step that runs another workflow, and gives its output."""

from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
)

from runner.workflow import names
from runner.workflow.step import CALL_OPTIONS, Step, TemplateField


class SubWorkflowStep(Step):
    kind = "workflow"
    noun = "a step that runs a workflow"
    usage = 'a name and then its inputs, as in workflow("refund", order=id)'
    options = CALL_OPTIONS | {"args", "undo"}
    waits_for = "child"
    template_fields: ClassVar = {"args": TemplateField(stored_as="a run's input")}

    workflow: Annotated[str, AfterValidator(names.check_reference)]

    @property
    def title(self) -> str:
        return f"workflow {self.workflow}"

    @property
    def arguments(self) -> dict[str, Any]:
        return self.args

    @property
    def sub_workflow(self) -> str:
        return self.workflow

    @property
    def states_retry(self) -> bool:
        """The child's steps have retries of their own, so this step has none unless it says so."""
        return "retry" in self.model_fields_set

    def written_fields(self) -> dict[str, Any]:
        stated = {"retry": self.retry.written()} if self.states_retry else {}
        return super().written_fields() | stated
