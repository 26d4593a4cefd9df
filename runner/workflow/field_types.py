"""What the models of a workflow share: their base class, and the types of their fields."""

import copy
import json
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictInt
from pydantic.alias_generators import to_camel

from runner.workflow.names import check_tool_name, key_text
from runner.workflow.templates import respace


def tidy_condition(value: Any) -> Any:
    if isinstance(value, bool):
        return "{{ true }}" if value else "{{ false }}"
    return tidy_expression(value)


def tidy_expression(value: Any) -> Any:
    return respace(value.strip()) if isinstance(value, str) else value


def one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def int_if_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def without_repeats(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _key_or_template(value: Any) -> str:
    return respace(value) if isinstance(value, str) and "{{" in value else key_text(value)


KeyTemplate = Annotated[str, BeforeValidator(_key_or_template)]
Priority = Annotated[StrictInt, Field(ge=-100, le=100), BeforeValidator(int_if_whole)]
Count = Annotated[StrictInt, Field(ge=1, le=1_000_000_000), BeforeValidator(int_if_whole)]
Condition = Annotated[str | None, BeforeValidator(tidy_condition)]
ToolName = Annotated[str, AfterValidator(check_tool_name)]
ToolNames = Annotated[
    tuple[ToolName, ...], BeforeValidator(one_or_many), AfterValidator(without_repeats)
]


class DocumentModel(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,
    )

    def written_fields(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as a document spells them."""
        return {
            field.alias or name: _written(value)
            for name, field in type(self).model_fields.items()
            if (value := getattr(self, name)) != field.default
        }

    def written(self) -> Any:
        """How it stands within a document. A model with a short form overrides this."""
        return self.written_fields()


def _written(value: Any) -> Any:
    if isinstance(value, DocumentModel):
        return value.written()
    if isinstance(value, tuple):
        return [_written(item) for item in value]
    return copy.deepcopy(int_if_whole(value))


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def spell_duration(seconds: float) -> str:
    """In the largest unit that it is a whole number of, as in `90m`."""
    for unit, size in {"d": 86400, "h": 3600, "m": 60, "s": 1}.items():
        if seconds and seconds % size == 0:
            return f"{int(seconds // size)}{unit}"
    return json.dumps(seconds)
