"""Resources: the pools and clients that tools share, and the parameters that ask for them."""

import functools
import inspect
from collections.abc import Callable, Iterator
from inspect import Parameter
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from runner.common.errors import InputError
from runner.tools.annotations import resolve, signature

_HOW = "Annotated[TheType, {}]"


class Resource:
    """What `@resource` makes of a function. `open_resources.py` holds the values."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)
        self.__doc__ = function.__doc__

    def __repr__(self) -> str:
        return f'resource "{self.name}"'

    @functools.cached_property
    def needs(self) -> dict[str, "Resource"]:
        """The resources that its own parameters ask for."""
        needs = {}
        for name, parameter in signature(self.function).parameters.items():
            if needed := resource_in(resolve(parameter.annotation, self.function)):
                needs[name] = needed
            elif parameter.default is Parameter.empty:
                raise InputError(
                    f'{self}: nothing can fill its parameter "{name}". Give that a default, or ask '
                    f"for another resource with {_HOW.format('the_resource')}"
                )
        return needs


def resource(function: Callable[..., Any], /) -> Resource:
    """Declare a pool or a client, which a tool asks for with `db: Annotated[Engine, database]`.

    The function may be async. It is called on first use in each process. If it yields its value,
    the rest of it runs at shutdown. If it returns it, the value's `aclose`, `close` or `dispose`
    is called then.
    """
    if not callable(function):
        raise InputError(f"@resource goes above a function, and takes no options: {function!r}")
    return Resource(function)


def resource_in(annotation: Any) -> Resource | None:
    return next((one for one in _metadata(annotation) if isinstance(one, Resource)), None)


def check_use(parameter: Parameter) -> None:
    """Refuse the near misses, which would otherwise become an argument of the tool."""
    for written in (parameter.annotation, parameter.default):
        if isinstance(written, Resource):
            raise InputError(f"to ask for {written}, annotate it as {_HOW.format(written.name)}")
    for one in _metadata(parameter.annotation):
        if inspect.isgeneratorfunction(one) or inspect.isasyncgenfunction(one):
            raise InputError(f'"{one.__name__}" is not a resource. Put @resource above it')
    if needed := resource_in(parameter.annotation):
        _check_needs(needed, [])


def _check_needs(needed: Resource, above: list[Resource]) -> None:
    if needed in above:
        raise InputError(f"{needed} needs itself")
    for one in needed.needs.values():
        _check_needs(one, [*above, needed])


def _metadata(annotation: Any) -> Iterator[Any]:
    if type(annotation).__name__ == "TypeAliasType":
        annotation = annotation.__value__
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    for option in options:
        if get_origin(option) is Annotated:
            yield from option.__metadata__
