"""A step that asks a person, and holds back the steps that depend on it until they agree."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator

from runner.common.actors import check_person
from runner.common.wording import quoted
from runner.workflow.field_types import Condition, not_blank, one_or_many
from runner.workflow.step import Step, TemplateField
from runner.workflow.templates import respace
from runner.workflow.toolspec import ToolSpec
from runner.workflow.value_types import ValueType

if TYPE_CHECKING:
    from runner.workflow.document import Workflow

MOST_APPROVERS = 100


def _check_approver(name: str) -> str:
    if "{{" in name:
        raise ValueError("must be a name, and cannot be a template")
    if "," in name:
        raise ValueError(f"{quoted(name)} must be one name; list several as [ana, bo]")
    return check_person(name)


def _check_approvers(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise ValueError("must name someone; leave it out to let every approver answer")
    if len(names) > MOST_APPROVERS:
        raise ValueError(f"may have {MOST_APPROVERS} names, not {len(names):,}")
    return tuple(sorted(set(names)))


Approvers = Annotated[
    tuple[Annotated[str, AfterValidator(_check_approver)], ...], AfterValidator(_check_approvers)
]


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
    approvers: Annotated[Approvers | None, BeforeValidator(one_or_many)] = None

    def output_type(self, tools: Mapping[str, ToolSpec]) -> ValueType:
        return ValueType.of_value({"approved": True, "note": ""})

    @property
    def arguments(self) -> dict[str, Any]:
        named = {"approvers": [*self.approvers]} if self.approvers else {}
        return {"question": self.approval, **named}

    @property
    def answered_only_by(self) -> tuple[str, ...] | None:
        return self.approvers

    def identity(self, workflow: "Workflow") -> list[Any]:
        return [*super().identity(workflow), self.approvers]

    @property
    def waived_if(self) -> str | None:
        return self.unless
