"""Making a tool from a function."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict, TypeVar, Unpack, cast, overload

import docstring_parser
from pydantic import ValidationError

from runner.common.errors import InputError
from runner.common.wording import choices
from runner.tools.annotations import has_undefined_names
from runner.tools.context import ToolContext
from runner.tools.parameters import (
    AnnotatedParameters,
    Parameters,
    SchemaParameters,
    checked_schema,
    result_schema,
)
from runner.workflow import ToolSpec

F = TypeVar("F", bound=Callable[..., Any])

_MARK = "__briefrun_tool__"


class Options(TypedDict, total=False):
    category: str | None
    isolated: bool
    at_most_once: bool
    side_effects: bool | None
    concurrency: int | None
    rate: float | str | None
    limit_key: str | None


@dataclass(frozen=True)
class Tool:
    """A function that steps can call by name."""

    spec: ToolSpec
    function: Callable[..., Any]
    _parameters: Parameters = field(repr=False)

    @property
    def name(self) -> str:
        return self.spec.name

    @functools.cached_property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.function)

    @property
    def takes_context(self) -> bool:
        return self._parameters.takes_context

    @property
    def takes_resources(self) -> bool:
        return bool(self._parameters.resources)

    def call(self, args: dict[str, Any], ctx: ToolContext) -> Any:
        """Check the arguments and call the function. An async tool returns its coroutine."""
        call = self.bind(args, ctx)
        if self.takes_resources:
            from runner.tools.open_resources import resources  # It imports asyncio, which is slow.

            call = resources.given_to(call, ctx.stop)
        return call()

    def bind(self, args: dict[str, Any], ctx: ToolContext) -> functools.partial[Any]:
        """Check the arguments, and return the call, with its resources not yet opened."""
        positional, named = self._parameters.bind(args, ctx)
        return functools.partial(self.function, *positional, **named)

    @classmethod
    def from_function(
        cls, function: Callable[..., Any], *, name: str | None = None, **options: Unpack[Options]
    ) -> Self:
        """Make a tool whose schema comes from the function's annotations and docstring."""
        name = getattr(function, "__name__", "") if name is None else name
        with _defining(name, function, options):
            docstring = docstring_parser.parse(inspect.getdoc(function) or "")
            about = {one.arg_name: one.description for one in docstring.params if one.description}
            parameters = AnnotatedParameters(function, about)
            description = (docstring.description or "").strip()
            returns = result_schema(function)
            if docstring.returns and docstring.returns.description:
                returns["description"] = docstring.returns.description
            spec = ToolSpec(
                name=name,
                description=description,
                parameters=parameters.schema,
                returns=returns,
                **options,
            )
        return cls(spec, function, parameters)

    @classmethod
    def from_schema(
        cls,
        name: str,
        parameters: dict[str, Any],
        function: Callable[..., Any],
        *,
        description: str = "",
        returns: dict[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Make a tool whose arguments are checked by a JSON Schema and passed as keywords."""
        with _defining(name, function, options):
            checked = SchemaParameters(function, parameters)
            spec = ToolSpec(
                name=name,
                description=description,
                parameters=checked.schema,
                returns=checked_schema(returns or {}, "returns"),
                **options,
            )
        return cls(spec, function, checked)


@overload
def tool(function: F, /, *, name: str | None = None, **options: Unpack[Options]) -> F: ...
@overload
def tool(*, name: str | None = None, **options: Unpack[Options]) -> Callable[[F], F]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    **options: Unpack[Options],
) -> Any:
    """Mark a function as a tool, as `@tool` or `@tool(...)`. It stays callable as it was."""

    def mark(function: F) -> F:
        make = functools.cache(lambda: Tool.from_function(function, name=name, **options))
        # An annotation may name a class further down the file. Such a tool is made on first use.
        if not (callable(function) and has_undefined_names(function)):
            make()
        marked = _wrapper_of(function)
        setattr(marked, _MARK, (marked, make))
        return marked

    return mark if function is None else mark(function)


def as_tool(value: object) -> Tool | None:
    """Return the value if it is a `Tool`, or the tool of a function that has `@tool`."""
    if issubclass(type(value), Tool):
        return cast(Tool, value)
    # Looked up statically, because a module may hold proxies that answer to any attribute.
    match inspect.getattr_static(value, _MARK, None):
        case (marked, make) if callable(value):
            made: Tool = make()
            # A decorator above `@tool` has copied the mark, and must not be bypassed.
            return made if value is marked else replace(made, function=value)
    return None


def _wrapper_of(function: F) -> F:
    """The mark goes on a wrapper, so that one function can be registered as several tools."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)

    is_async = inspect.iscoroutinefunction(function)
    return cast(F, functools.wraps(function)(call_async if is_async else call))


@contextmanager
def _defining(name: str, function: object, options: Options) -> Iterator[None]:
    """Check the function and the options, and add the tool's name to any error in the block."""
    if not callable(function):
        raise InputError(f'a tool is made from a function; to name one, write name="{function}"')
    try:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InputError("a tool must return its result, not yield it")
        known = ["name", *Options.__annotations__]
        for option in options:
            if option not in known:
                unknown = f'no option "{option}".{choices(option, known, "Options")}'
                raise InputError(unknown)
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(
            ": ".join([f'tool "{name}"', *map(str, fault["loc"][:1]), cause])
        ) from None
    except InputError as error:
        raise InputError(f'tool "{name}": {error}') from None
