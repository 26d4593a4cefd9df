"""A function's parameters as a JSON Schema, and JSON arguments as what the function expects."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from inspect import Parameter
from types import UnionType
from typing import Annotated, Any, Protocol, Union, get_args, get_origin

from pydantic import (
    ConfigDict,
    Field,
    PydanticUndefinedAnnotation,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from runner.common.errors import InputError, PermanentError
from runner.common.settings import Limits
from runner.common.wording import Place, choices, describe, quoted, spell_place
from runner.tools.annotations import resolve, signature
from runner.tools.context import ToolContext
from runner.tools.resources import Resource, check_use, resource_in
from runner.workflow import encode_value
from runner.workflow.schemas import Schema

_MOST_FAULTS = 10


class Parameters(Protocol):
    schema: dict[str, Any]
    takes_context: bool
    resources: dict[str, Resource]

    def bind(self, args: dict[str, Any], ctx: ToolContext) -> tuple[list[Any], dict[str, Any]]:
        """Return a call's positional and keyword arguments, or raise `PermanentError`."""


class AnnotatedParameters:
    """Parameters described by a function's annotations, and converted by them."""

    def __init__(self, function: Callable[..., Any], descriptions: dict[str, str]) -> None:
        self._parameters = _resolved_parameters(function)
        self.takes_context = any(_is_context(one.annotation) for one in self._parameters)
        self.resources = _resources_of(self._parameters)
        # Each field is named by its position, with the parameter's name as an alias. That lets a
        # parameter have a name that pydantic reserves, such as `json` or `_id`.
        self._fields: dict[str, str] = {}
        fields: dict[str, Any] = {}
        config = ConfigDict(extra="forbid")
        for position, parameter in enumerate(self._parameters):
            if parameter.kind is Parameter.VAR_POSITIONAL:
                raise InputError(f"*{parameter.name} cannot be filled, as arguments have names")
            if parameter.kind is Parameter.VAR_KEYWORD:
                config["extra"] = "allow"
                fields["__pydantic_extra__"] = dict.__class_getitem__((str, parameter.annotation))
            elif _is_argument(parameter):
                self._fields[parameter.name] = f"parameter {position}"
                fields[f"parameter {position}"] = _field(parameter)
        try:
            self._model = create_model("Arguments", __config__=config, **fields)
            self.schema = self._model.model_json_schema(schema_generator=_PlainSchema)
        except (PydanticUserError, PydanticUndefinedAnnotation) as error:
            for parameter in self._parameters:
                if _is_argument(parameter):
                    _check_type(parameter)
            raise InputError(f"a parameter's type {_why_unusable(error)}") from None
        del self.schema["title"]
        for parameter in self._parameters:
            if parameter.name in self._fields:
                _document(self.schema["properties"][parameter.name], parameter, descriptions)
        self._to_fill = [
            (
                one.name,
                self._fields.get(one.name),
                one.default if _has_plain_default(one) else Parameter.empty,
                one.kind is Parameter.POSITIONAL_ONLY,
            )
            for one in self._parameters
            if one.kind is not Parameter.VAR_KEYWORD
        ]

    def bind(self, args: dict[str, Any], ctx: ToolContext) -> tuple[list[Any], dict[str, Any]]:
        try:
            checked = self._model.model_validate(args)
        except ValidationError as error:
            raise _bad_arguments(map(self._explain, error.errors()[:_MOST_FAULTS])) from None
        positional, named = [], dict(checked.model_extra or {})
        value: Any
        for name, field, default, is_positional in self._to_fill:
            if not field:
                value = self.resources.get(name, ctx)
            elif name in args or default is Parameter.empty:
                value = getattr(checked, field)
            else:
                value = default
            if is_positional:
                positional.append(value)
            else:
                named[name] = value
        return positional, named

    def _explain(self, detail: ErrorDetails) -> tuple[Place, str]:
        place = detail["loc"]
        if detail["type"] == "missing":
            return place, "is missing"
        if detail["type"] == "extra_forbidden" and len(place) == 1:
            return place, f"is unknown.{choices(str(place[0]), self._fields, 'Known')}"
        message = detail["msg"].replace("Input should", "must", 1)
        with suppress(TypeError):  # The user's validator may have made a value that is not JSON.
            message += f" (got {describe(detail['input'])})"
        return place, message


class SchemaParameters:
    """Parameters described by a JSON Schema. The function gets the arguments as they are."""

    def __init__(self, function: Callable[..., Any], schema: dict[str, Any]) -> None:
        self.schema = checked_schema(schema, "parameters")
        self._checker = Schema(self.schema)
        written = signature(function).parameters.values()
        parameters = [_resolved_if_possible(one, function) for one in written]
        self._context_names = [one.name for one in parameters if _is_context(one.annotation)]
        self.resources = _resources_of(parameters)
        self.takes_context = bool(self._context_names)

    def bind(self, args: dict[str, Any], ctx: ToolContext) -> tuple[list[Any], dict[str, Any]]:
        if mismatches := self._checker.mismatches(args):
            raise _bad_arguments(mismatches[:_MOST_FAULTS])
        return [], args | dict.fromkeys(self._context_names, ctx) | self.resources


def checked_schema(schema: dict[str, Any], name: str) -> dict[str, Any]:
    plain: dict[str, Any] = json.loads(encode_value(schema, Limits(), "its schema"))
    for place, message in Schema(plain).faults(unknown_keywords=False):
        raise InputError(f"{spell_place((name, *place))}: {message}")
    return plain


def result_schema(function: Callable[..., Any]) -> dict[str, Any]:
    """The schema of the return annotation. It is empty if that is not a JSON type."""
    written = signature(function).return_annotation
    if written is Parameter.empty:
        return {}
    try:
        adapter = TypeAdapter[Any](resolve(written, function))
        schema = adapter.json_schema(mode="serialization", schema_generator=_ResultSchema)
        return dict(json.loads(encode_value(schema, Limits(), "its schema")))
    except Exception:  # Resolving it runs the user's code, and the tool works without it.
        return {}


class _PlainSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _ResultSchema(_PlainSchema):
    def _named_required_fields_schema(self, named_required_fields: Any) -> dict[str, Any]:
        """A class has the fields that it declares, and no others."""
        fields = super()._named_required_fields_schema(named_required_fields)
        return {"additionalProperties": False, **fields}


def _bad_arguments(faults: Iterable[tuple[Place, str]]) -> PermanentError:
    def subject(place: Place) -> str:
        within = f" at {spell_place(place[1:])}" if place[1:] else ""
        return f"argument {quoted(str(place[0]))}{within}" if place else "arguments"

    return PermanentError("; ".join(f"{subject(place)}: {message}" for place, message in faults))


def _resolved_parameters(function: Callable[..., Any]) -> list[Parameter]:
    """Each annotation is resolved alone, because the return type may not be importable."""
    return [_resolved(one, function) for one in signature(function).parameters.values()]


def _resolved(parameter: Parameter, function: Callable[..., Any]) -> Parameter:
    if parameter.name == "ctx" and parameter.annotation is Parameter.empty:
        return parameter.replace(annotation=ToolContext)
    try:
        check_use(resolved := parameter.replace(annotation=resolve(parameter.annotation, function)))
        return resolved
    except InputError as error:
        raise InputError(f'parameter "{parameter.name}": {error}') from None


def _check_type(parameter: Parameter) -> None:
    """Try one parameter alone, so that the error names it and not our generated model."""
    try:
        adapter = TypeAdapter[Any](parameter.annotation)
        adapter.rebuild(raise_errors=True)
        adapter.json_schema()
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        raise InputError(f'parameter "{parameter.name}": its type {_why_unusable(error)}') from None


def _why_unusable(error: PydanticUserError | PydanticUndefinedAnnotation) -> str:
    if isinstance(error, PydanticUndefinedAnnotation):
        return f'names "{error.name}", which is not defined'
    return f"cannot be made from JSON: {error.message.split('. ')[0].splitlines()[0]}"


def _resolved_if_possible(parameter: Parameter, function: Callable[..., Any]) -> Parameter:
    """Where a schema describes the arguments, their annotations need not resolve."""
    try:
        return _resolved(parameter, function)
    except InputError:
        if "ToolContext" in str(parameter.annotation) or resource_in(parameter.annotation):
            raise
        return parameter


def _resources_of(parameters: list[Parameter]) -> dict[str, Resource]:
    return {one.name: found for one in parameters if (found := resource_in(one.annotation))}


def _is_argument(parameter: Parameter) -> bool:
    return not (_is_context(parameter.annotation) or resource_in(parameter.annotation))


def _is_context(annotation: Any) -> bool:
    is_wrapped = get_origin(annotation) in (Union, UnionType, Annotated)
    return ToolContext in (get_args(annotation) if is_wrapped else (annotation,))


def _has_plain_default(parameter: Parameter) -> bool:
    return parameter.default is not Parameter.empty and not isinstance(parameter.default, FieldInfo)


def _field(parameter: Parameter) -> tuple[Any, Any]:
    annotation = Annotated[parameter.annotation, Field(alias=parameter.name)]  # type: ignore[name-defined]
    if _has_plain_default(parameter):
        # The function's own default is used as it is; this only makes the field optional.
        return annotation, Field(default_factory=lambda: None)
    return annotation, ... if parameter.default is Parameter.empty else parameter.default


def _document(schema: dict[str, Any], parameter: Parameter, descriptions: dict[str, str]) -> None:
    if parameter.name in descriptions:
        schema.setdefault("description", descriptions[parameter.name])
    if _has_plain_default(parameter):
        with suppress(InputError):
            schema["default"] = json.loads(encode_value(parameter.default, Limits(), "default"))
