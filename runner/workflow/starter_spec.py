"""What the definitions of schedules and of triggers share: how they are read and stored."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from runner.common.errors import InputError, KeyFault
from runner.common.settings import Limits
from runner.common.wording import choices, quoted, spell_place
from runner.workflow.parsing import fault_of
from runner.workflow.values import encode_value


def one_of(*words: str) -> AfterValidator:
    def check(word: str) -> str:
        if word not in words:
            raise ValueError(f"cannot be {quoted(word)}.{choices(word, words, 'Choices')}")
        return word

    return AfterValidator(check)


class StarterSpec(BaseModel):
    """Something that starts runs by itself, as a user writes it."""

    model_config = ConfigDict(
        defer_build=True,
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
    )

    noun: ClassVar[str]

    @classmethod
    def read(cls, written: Mapping[str, Any], limits: Limits) -> Self:
        """Check all that can be checked without the workflow."""
        try:
            spec = cls.model_validate(json.loads(encode_value(written, limits, f"the {cls.noun}")))
        except ValidationError as error:
            fault = fault_of(cls, (), error.errors()[0])
            place = spell_place(fault.path[:-1] if isinstance(fault, KeyFault) else fault.path)
            raise InputError(f"{place}: {fault.message}" if place else fault.message) from None
        spec.check()
        return spec

    def check(self) -> None:
        """Raise an `InputError` for what the types of the fields do not catch."""

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.model_validate(json.loads(text))

    def to_json(self) -> str:
        return json.dumps(self.model_dump(by_alias=True, exclude_defaults=True), sort_keys=True)
