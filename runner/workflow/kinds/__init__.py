"""The table of the kinds of step. `execution/kinds/` has the half of each that a worker runs."""

from collections.abc import Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from runner.workflow.field_types import keys_of
from runner.workflow.kinds.agent import AgentStep
from runner.workflow.kinds.approval import ApprovalStep
from runner.workflow.kinds.block import BlockStep
from runner.workflow.kinds.event_wait import EventWaitStep
from runner.workflow.kinds.sleep import SleepStep
from runner.workflow.kinds.sub_workflow import SubWorkflowStep
from runner.workflow.kinds.tool import ToolStep
from runner.workflow.kinds.value import ValueStep
from runner.workflow.step import Step

KINDS: tuple[type[Step], ...] = (
    ApprovalStep,
    SleepStep,
    EventWaitStep,
    BlockStep,
    SubWorkflowStep,
    ValueStep,
    ToolStep,
    AgentStep,
)

KIND_KEYS = {kind.key(): kind for kind in KINDS if kind.kind in kind.model_fields}
"""The keys that mark a kind in a document. An agent step has none."""
STEP_KEYS = KIND_KEYS | {
    key: kind for kind in KINDS for key in keys_of(kind) if key not in KIND_KEYS
}
"""Every key that a step may have in a document, with a kind that has it."""
KINDS_BY_CALL = {
    kind.kind: kind for kind in KINDS if kind not in (ToolStep, ValueStep, EventWaitStep, BlockStep)
}
"""The kinds that a brief calls by their own names. No tool may have such a name."""
TEMPLATE_KEYS = {to_camel(key): one for kind in KINDS for key, one in kind.template_fields.items()}
CONDITION_KEYS = (
    *("when", "where", "doneWhen"),
    *(key for key, field in TEMPLATE_KEYS.items() if field.is_condition),
)
_DEFAULTS = {
    key: None if field.is_required() else field.default
    for kind in KINDS
    for name, field in kind.model_fields.items()
    for key in (name, field.alias)
}


def kind_of(written: Mapping[str, Any]) -> type[Step]:
    """The kind of a step in a document. A forgotten or empty key must not make it call a model."""
    marked = [kind for key, kind in KIND_KEYS.items() if key in written]
    marked.sort(key=lambda kind: written[kind.key()] is None)
    return marked[0] if marked else ToolStep if "args" in written else AgentStep


def kind_of_call(name: str | None, *, is_first_unnamed: bool) -> type[Step]:
    """The kind of a step whose call in a brief has this name. A plain expression has none.

    A tool may be named `wait_for`. Its calls are told apart by naming all their arguments.
    """
    if name == EventWaitStep.kind and is_first_unnamed:
        return EventWaitStep
    return ValueStep if name is None else KINDS_BY_CALL.get(name, ToolStep)


def without_defaults_of_other_kinds(written: Mapping[str, Any]) -> dict[str, Any]:
    """A program that writes documents may give every key, with null in those that do not apply."""
    fields = kind_of(written).model_fields
    own = {*fields, *(field.alias for field in fields.values())}
    return {
        key: value
        for key, value in written.items()
        if key in own or key not in _DEFAULTS or value != _DEFAULTS[key]
    }


def read_step(written: Any) -> Any:
    """Make the right subclass of `Step` from its fields. Anything else is left for pydantic."""
    if not isinstance(written, Mapping):
        return written
    return kind_of(written).model_validate(without_defaults_of_other_kinds(written))
