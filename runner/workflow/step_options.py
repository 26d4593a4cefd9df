"""The options `retry`, `repeat` and `undo`, which several kinds of step take."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictInt,
    model_validator,
)

from runner.common.settings import Duration
from runner.workflow.field_types import (
    Count,
    DocumentModel,
    ToolName,
    int_if_whole,
    tidy_condition,
    tidy_expression,
)
from runner.workflow.templates import respace


def _flag_or_text(value: Any) -> Any:
    if not isinstance(value, bool | str):
        raise ValueError("must be true, false, or one {{ … }} that gives a list")
    return value


def _until_or_rounds(value: Any) -> Any:
    return {"until": value} if isinstance(value, str) else value


def _limit_or_policy(value: Any) -> Any:
    return {"limit": value} if type(value) in (int, float) else value


class Retry(DocumentModel):
    """How often a failed step is tried again, and after how long."""

    limit: Annotated[StrictInt, Field(ge=0, le=1_000_000), BeforeValidator(int_if_whole)] = 3
    delay: Duration = 1.0
    factor: Annotated[float, Field(ge=1, le=1000, strict=True)] = 2.0
    max_delay: Duration = 300.0

    @model_validator(mode="after")
    def _check_delays(self) -> Self:
        if "max_delay" in self.model_fields_set and self.max_delay < self.delay:
            raise ValueError("maxDelay is shorter than delay")
        return self

    def written(self) -> Any:
        fields = self.written_fields()
        return self.limit if fields.keys() <= {"limit"} else fields


class Repeat(DocumentModel):
    """Rounds of one step, until a condition over a round's `output` holds."""

    until: Annotated[str, BeforeValidator(tidy_condition)]
    every: Duration = 0.0
    limit: Annotated[Count, Field(le=1_000_000)] = 1000
    collect: Annotated[Any, BeforeValidator(tidy_expression), AfterValidator(_flag_or_text)] = False
    """True for a list of the rounds' outputs, or an expression whose lists are joined."""


RetryOption = Annotated[Retry, BeforeValidator(_limit_or_policy)]
RepeatOption = Annotated[Repeat, BeforeValidator(_until_or_rounds)]


class Undo(DocumentModel):
    """The call that reverses a step. Its arguments may use that step's `output`."""

    tool: ToolName
    args: Annotated[dict[str, Any], AfterValidator(respace)] = Field(default={})
    retry: RetryOption = Retry()
    timeout: Annotated[Duration, Field(gt=0)] | None = None
