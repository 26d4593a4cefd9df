"""Turning a function's annotations into types that pydantic can use.

An annotation may name what does not exist when the function is defined: a class further down the
file, or one that is imported under `TYPE_CHECKING`. So may the fields of any class that it names.
"""

import ast
import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import Format, get_annotations, is_typeddict

from runner.common.errors import InputError
from runner.tools.typed_dicts import adapt_for_pydantic


@dataclass(frozen=True)
class _Missing:
    """A name that an annotation needs, and the module's namespace that lacks it."""

    name: str
    namespace: dict[str, Any]


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """The signature as it is written, even if its annotations name what is not defined."""
    if sys.version_info >= (3, 14):
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def has_undefined_names(function: Callable[..., Any]) -> bool:
    written = signature(function)
    annotations = [one.annotation for one in written.parameters.values()]
    return any(
        isinstance(part, _Missing)
        for annotation in (*annotations, written.return_annotation)
        for part in _parts(annotation, _namespace_of(function), {})
    )


def resolve(written: Any, function: Callable[..., Any]) -> Any:
    """Return the type that one of the function's annotations names, or raise `InputError`.

    It runs those imports under `TYPE_CHECKING` that the annotation needs, and no others.
    """
    if written is Parameter.empty:
        return Any
    namespace = _namespace_of(function)
    while True:
        parts = list(_parts(written, namespace, {}))
        if not any(_import(part) for part in parts if isinstance(part, _Missing)):
            break
    for part in filter(is_typeddict, parts):
        adapt_for_pydantic(part)
    try:
        return _evaluate(written, namespace)
    except NameError as error:
        raise InputError(str(error)) from None


def _namespace_of(function: Callable[..., Any]) -> dict[str, Any]:
    of_module = getattr(inspect.getmodule(function), "__dict__", {})
    return getattr(inspect.unwrap(function), "__globals__", of_module)


def _evaluate(written: Any, namespace: dict[str, Any]) -> Any:
    holder = SimpleNamespace(__annotations__={"it": written})
    return get_type_hints(holder, namespace, {}, include_extras=True)["it"]


def _parts(written: Any, namespace: dict[str, Any], seen: dict[int, Any]) -> Iterator[Any]:
    """Each type within an annotation and the fields of its classes, and each missing name."""
    try:
        pending = [_evaluate(written, namespace)]
    except NameError as error:
        yield _Missing(error.name or "", namespace)
        return
    except Exception:  # Pydantic will say what is wrong with it, if it needs it at all.
        return
    while pending:
        if id(part := pending.pop()) in seen:
            continue
        seen[id(part)] = part
        yield part
        pending += [get_origin(part), *get_args(part)]
        for owner in _owners_of_fields(part):
            module = getattr(sys.modules.get(owner.__module__), "__dict__", {})
            for field in get_annotations(owner, format=Format.FORWARDREF).values():
                yield from _parts(field, module, seen)


def _owners_of_fields(kind: Any) -> list[type]:
    """A class and its bases, if pydantic has yet to read their fields."""
    if not isinstance(kind, type):
        return []
    if issubclass(kind, BaseModel):
        bases = () if kind.__pydantic_complete__ else kind.__mro__
        return [base for base in bases if base is not BaseModel]
    has_fields = dataclasses.is_dataclass(kind) or is_typeddict(kind) or issubclass(kind, tuple)
    return list(kind.__mro__) if has_fields else []


def _import(missing: _Missing) -> bool:
    """Run the module's `TYPE_CHECKING` import of the name. Return False if there is none."""
    if missing.name in missing.namespace:
        return False
    for statement in _imports_for_type_checkers(missing.namespace):
        for alias in statement.names:
            if missing.name == (alias.asname or alias.name.partition(".")[0]):
                statement.names = [alias]
                try:
                    exec(ast.unparse(statement), missing.namespace)
                except ImportError as error:
                    raise InputError(f'"{missing.name}" cannot be imported: {error}') from None
    return missing.name in missing.namespace


def _imports_for_type_checkers(namespace: dict[str, Any]) -> list[ast.Import | ast.ImportFrom]:
    with suppress(KeyError, OSError, SyntaxError, ValueError):  # A module may have no source.
        return [
            statement
            for block in ast.walk(ast.parse(Path(namespace["__file__"]).read_bytes()))
            if isinstance(block, ast.If) and ast.unparse(block.test).endswith("TYPE_CHECKING")
            for statement in block.body
            if isinstance(statement, ast.Import | ast.ImportFrom)
        ]
    return []
