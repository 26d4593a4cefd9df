"""The model of a whole workflow. It checks the structure, and `validate` checks the meaning."""

import copy
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictInt,
    field_validator,
    model_validator,
)

from runner.common.settings import Duration
from runner.workflow import cron_syntax, names, notify_targets
from runner.workflow.field_types import (
    Count,
    DocumentModel,
    KeyTemplate,
    Priority,
    ToolNames,
    int_if_whole,
    one_or_many,
    without_repeats,
)
from runner.workflow.kinds.block import StepList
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


class Concurrency(DocumentModel):
    """How many runs go at a time, in all or for each value of a key that their input gives."""

    key: KeyTemplate | None = None
    limit: Annotated[Count, Field(le=100_000)] = 1


def _limit_or_fields(value: Any) -> Any:
    return {"limit": value} if type(value) in (int, float) else value


NotifyList = Annotated[tuple[Notify, ...], BeforeValidator(_listed)]
Deadline = Annotated[Duration, Field(gt=0)]


class Workflow(DocumentModel):
    """A named list of steps, with the inputs that it takes and the output that it gives."""

    format: Annotated[StrictInt, BeforeValidator(int_if_whole)] = FORMAT
    name: Annotated[str, AfterValidator(names.check_workflow_name)]
    goal: str = ""
    instructions: str = ""
    tool_names: ToolNames = ()
    inputs: dict[str, dict[str, Any]] | None = None
    steps: StepList
    output: Annotated[Any, AfterValidator(respace)] = None
    deadline: Deadline | None = None
    notify: NotifyList = ()
    schedule: WorkflowSchedule | None = None
    concurrency: Annotated[Concurrency, BeforeValidator(_limit_or_fields)] | None = None
    priority: Priority = 0

    @field_validator("format")
    @classmethod
    def _check_format(cls, number: int) -> int:
        if number != FORMAT:
            raise ValueError(f"this release reads format {FORMAT}, not {number}")
        return number

    @property
    def has_output(self) -> bool:
        """Whether `output` was given, even as null. If not, a run's output is the last step's."""
        return "output" in self.model_fields_set

    def with_result_of_fallbacks(self) -> Self:
        """If it ends in steps with `onFailure` and has no `output`, give it one.

        That is the result of the last other step or, if that has none, of a step that recovered.
        """
        ending = [*takewhile(lambda step: step.on_failure, reversed(self.steps))]
        if self.has_output or not 0 < len(ending) < len(self.steps):
            return self
        candidates = [self.steps[-len(ending) - 1], *(one for one in ending[::-1] if one.recovers)]
        results = ", ".join(f"steps['{step.id}']" for step in candidates)
        return self.model_copy(
            update={"output": f"{{{{ ([{results}] | reject('none') | list + [none])[0] }}}}"}
        )

    def block(self, step: Step) -> "Block":
        """The workflow that each item of a block runs. Its steps are on the block's queue."""
        steps = (
            one.model_copy(update={"queue": step.queue}) if one.queue == "default" else one
            for one in step.inner_steps
        )
        shared = {name: getattr(self, name) for name in ("goal", "instructions", "tool_names")}
        return Block.model_construct(name=f"{self.name}/{step.id}", steps=tuple(steps), **shared)

    def all_steps(self) -> Iterator[Step]:
        """Its steps, their undos, and the same of its blocks."""
        for step in self.steps:
            yield from filter(None, [step, step.undo_step])
            yield from self.block(step).all_steps() if step.inner_steps else ()

    def tools_used(self) -> set[str]:
        return {name for step in self.all_steps() for name in step.tools_in(self)}

    def to_document(self) -> dict[str, Any]:
        """The canonical document: defaults left out, durations in seconds."""
        document = {"format": FORMAT, **self.written_fields()}
        if self.has_output:
            document["output"] = copy.deepcopy(self.output)
        return document

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the canonical document."""
        return digest_of(comparable(self.to_document()))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy that works out its own digest."""
        changed = super().model_copy(update=update, deep=deep)
        vars(changed).pop("digest", None)
        return changed


class Block(Workflow):
    """Its name is `<workflow>/<step>`, and its input holds the names that it sees from outside."""

    name: str
