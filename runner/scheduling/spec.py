"""The definition of a schedule, as a user writes it."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from runner.common.errors import InputError, KeyFault
from runner.common.settings import Limits
from runner.common.wording import choices, quoted, spell_place
from runner.scheduling.cron import Cron
from runner.workflow import encode_value
from runner.workflow.document import Deadline, NotifyList
from runner.workflow.parsing import fault_of
from runner.workflow.scope import check_tick_templates


def _one_of(*words: str) -> AfterValidator:
    def check(word: str) -> str:
        if word not in words:
            raise ValueError(f"cannot be {quoted(word)}.{choices(word, words, 'Choices')}")
        return word

    return AfterValidator(check)


class ScheduleSpec(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True
    )

    workflow: str
    """`NAME` follows the current version, and `NAME@V` pins one."""
    cron: Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
    tz: str = "UTC"
    input: Any = None
    overlap: Annotated[str, _one_of("skip", "queue", "allow")] = "skip"
    catch_up: Annotated[str, _one_of("latest", "all", "none")] = "latest"
    deadline: Deadline | None = None
    notify: NotifyList = ()

    @classmethod
    def read(cls, written: Mapping[str, Any], limits: Limits) -> Self:
        """Check all that can be checked without the workflow."""
        try:
            spec = cls.model_validate(json.loads(encode_value(written, limits, "the schedule")))
        except ValidationError as error:
            fault = fault_of(cls, (), error.errors()[0])
            place = spell_place(fault.path[:-1] if isinstance(fault, KeyFault) else fault.path)
            raise InputError(f"{place}: {fault.message}" if place else fault.message) from None
        Cron(spec.cron, spec.tz)
        check_tick_templates(spec.input)
        return spec

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.model_validate(json.loads(text))

    def to_json(self) -> str:
        return json.dumps(self.model_dump(by_alias=True, exclude_defaults=True), sort_keys=True)

    @cached_property
    def times(self) -> Cron:
        return Cron(self.cron, self.tz)

    @property
    def workflow_name(self) -> str:
        return self.workflow.partition("@")[0]
