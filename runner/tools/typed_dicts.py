"""Before Python 3.12, pydantic refuses `typing.TypedDict` and takes only `typing_extensions`'."""

import sys
import types
import typing
from functools import cache
from typing import Any, Generic, get_args, get_type_hints

import typing_extensions
from pydantic import GetCoreSchemaHandler, PydanticUndefinedAnnotation


def adapt_for_pydantic(kind: Any) -> None:
    """Make pydantic use a `typing_extensions` copy of the class wherever the class appears."""
    hook = "__get_pydantic_core_schema__"
    if sys.version_info < (3, 12) and typing.is_typeddict(kind) and hook not in vars(kind):
        setattr(kind, hook, classmethod(_schema))


def _schema(kind: Any, source: Any, handler: GetCoreSchemaHandler) -> Any:
    arguments = get_args(source)
    return handler.generate_schema(_copy(kind)[arguments] if arguments else _copy(kind))


@cache
def _copy(kind: Any) -> Any:
    parameters = getattr(kind, "__parameters__", ())
    generic = [Generic[parameters]] if parameters else []  # type: ignore[index]
    try:
        hints = get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    except NameError as error:
        raise PydanticUndefinedAnnotation.from_name_error(error) from None
    body = {"__annotations__": hints, "__module__": kind.__module__, "__doc__": kind.__doc__}
    bases = (typing_extensions.TypedDict, *generic)
    copy = types.new_class(kind.__name__, bases, exec_body=lambda names: names.update(body))
    for name in vars(kind).keys() & {"__required_keys__", "__pydantic_config__"}:
        setattr(copy, name, getattr(kind, name))
    return copy
