"""The model of a whole workflow. It checks the structure, and `validate` checks the meaning."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    StrictInt,
    field_validator,
    model_validator,
)

from runner.common.settings import Duration
from runner.workflow import cron_syntax, names, notify_targets
from runner.workflow.field_types import (
    DocumentModel,
    ToolNames,
    int_if_whole,
    one_or_many,
    without_repeats,
)
from runner.workflow.kinds import read_step
from runner.workflow.step import Step, comparable
from runner.workflow.templates import respace
from runner.workflow.values import digest_of

FORMAT = 1


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def _joined(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


class Notify(DocumentModel):
    """Where to send notices, and on which occasions. A target may be a template over `secrets`."""

    on: Annotated[
        tuple[Annotated[str, AfterValidator(notify_targets.check_occasion)], ...],
        BeforeValidator(one_or_many),
        AfterValidator(without_repeats),
        Field(min_length=1),
    ] = notify_targets.TROUBLES
    webhook: Annotated[str, AfterValidator(notify_targets.check_url)] | None = None
    slack: Annotated[str, AfterValidator(notify_targets.check_url)] | None = None
    email: (
        Annotated[str, BeforeValidator(_joined), AfterValidator(notify_targets.check_emails)] | None
    ) = None

    @model_validator(mode="after")
    def _check_one_target(self) -> Self:
        if len(self._given()) != 1:
            raise ValueError('needs exactly one of "webhook", "slack" and "email"')
        return self

    @property
    def target(self) -> tuple[str, str]:
        """Its channel and its address."""
        return self._given()[0]

    def _given(self) -> list[tuple[str, str]]:
        return [
            (name, to)
            for name in notify_targets.CHANNELS
            if (to := getattr(self, name)) is not None
        ]


class WorkflowSchedule(DocumentModel):
    """When a workflow runs by itself. The version that becomes current sets the schedule."""

    cron: Annotated[str, AfterValidator(cron_syntax.check_cron)]
    tz: Annotated[str, AfterValidator(cron_syntax.check_zone)] = "UTC"
    input: Annotated[Any, AfterValidator(respace)] = None

    def in_words(self) -> str:
        return cron_syntax.in_words(self.cron, self.tz)


NotifyList = Annotated[tuple[Notify, ...], BeforeValidator(_listed)]
AnyStep = Annotated[SerializeAsAny[Step], BeforeValidator(read_step)]
Deadline = Annotated[Duration, Field(gt=0)]


class Workflow(DocumentModel):
    """A named list of steps, with the inputs that it takes and the output that it gives."""

    format: Annotated[StrictInt, BeforeValidator(int_if_whole)] = FORMAT
    name: Annotated[str, AfterValidator(names.check_workflow_name)]
    goal: str = ""
    instructions: str = ""
    tool_names: ToolNames = ()
    inputs: dict[str, dict[str, Any]] | None = None
    steps: Annotated[tuple[AnyStep, ...], Field(min_length=1)]
    output: Annotated[Any, AfterValidator(respace)] = None
    deadline: Deadline | None = None
    notify: NotifyList = ()
    schedule: WorkflowSchedule | None = None

    @field_validator("format")
    @classmethod
    def _check_format(cls, number: int) -> int:
        if number != FORMAT:
            raise ValueError(f"this release reads format {FORMAT}, not {number}")
        return number

    @field_validator("steps")
    @classmethod
    def _drop_default_needs(cls, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        defaults = [(), *((step.id,) for step in steps)]
        return tuple(
            step.model_copy(update={"needs": None}) if step.needs == default else step
            for step, default in zip(steps, defaults, strict=False)
        )

    @property
    def has_output(self) -> bool:
        """Whether `output` was given, even as null. If not, a run's output is the last step's."""
        return "output" in self.model_fields_set

    def to_document(self) -> dict[str, Any]:
        """The canonical document: defaults left out, durations in seconds."""
        document = {"format": FORMAT, **self.written_fields()}
        if self.has_output:
            document["output"] = copy.deepcopy(self.output)
        return document

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the canonical document."""
        document = self.to_document()
        steps = [comparable(step) for step in document["steps"]]
        return digest_of(comparable(document) | {"steps": steps})

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy that works out its own digest."""
        changed = super().model_copy(update=update, deep=deep)
        vars(changed).pop("digest", None)
        return changed
