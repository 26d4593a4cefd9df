"""Validating by JSON Schema, with short messages. The library is slow, so it loads late."""

import json
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from runner.common.wording import TYPE_WORDS, Place, choices, describe, nearest, quoted, shorten
from runner.workflow.templates import is_expression, templates_in

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_TYPE_OF = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
_MOST_MISMATCHES = 50
_SIMPLE_KEYWORDS = frozenset({"type", "default", "description"})
_PASSIVE_KEYWORDS = (
    *("$schema", "$id", "$defs", "$anchor", "$dynamicAnchor", "$comment", "definitions"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("then", "else", "minContains", "maxContains"),
    *("contentEncoding", "contentMediaType", "contentSchema"),
)
# These need no optional package, so every machine gives the same verdict.
_CHECKED_FORMATS = ("date", "email", "ipv4", "ipv6", "uuid")
# The keywords that can be checked on a value even though it holds templates.
_SHAPE_KEYWORDS = ("type", "required", "additionalProperties")


def type_of(value: Any) -> str:
    """The JSON Schema type of a plain value."""
    return _TYPE_OF[type(value)]


class Schema:
    """A JSON Schema that can say what is wrong with a value, or with itself."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema
        self._is_simple = schema.keys() <= _SIMPLE_KEYWORDS

    @cached_property
    def _validator(self) -> "Validator":
        from jsonschema import Draft202012Validator, FormatChecker, validators
        from referencing import Registry

        dialect = validators.validator_for(self._schema, default=Draft202012Validator)
        # Left to its default registry, the library would download a `$ref`.
        return dialect(
            self._schema, registry=Registry(), format_checker=FormatChecker(_CHECKED_FORMATS)
        )

    def mismatches(self, value: Any, *, templated: bool = False) -> list[tuple[Place, str]]:
        """Where and how a value breaks the schema. If `templated`, errors that are certain only."""
        if self._is_simple and self._schema.get("type") in (None, _TYPE_OF.get(type(value))):
            return []
        from referencing.exceptions import Unresolvable

        found = (
            mismatch
            for error in self._validator.iter_errors(value)
            if not templated or _is_certain(error)
            for mismatch in _explain(_most_relevant(error))
        )
        try:
            return list(dict.fromkeys(islice(found, _MOST_MISMATCHES)))
        except Unresolvable as error:
            return [((), _dangling(error.ref))]
        except RecursionError:
            return [((), "its schema refers to itself without end")]
        except OverflowError:
            return [((), "holds a number too large to check")]

    def faults(self, *, unknown_keywords: bool = True) -> list[tuple[Place, str]]:
        """What is wrong with the schema itself."""
        schema = self._schema
        kind = schema.get("type", "string")
        if isinstance(kind, str) and kind not in TYPE_WORDS:
            return [(("type",), f"no type {quoted(kind)}.{choices(kind, TYPE_WORDS, 'Types')}")]
        if self._is_simple and isinstance(kind, str):
            if isinstance(schema.get("description", ""), str):
                return []
        elif not isinstance(schema.get("$schema", ""), str):
            return [(("$schema",), "must be text")]
        from jsonschema import SchemaError

        try:
            self._validator.check_schema(schema)
        except SchemaError as error:
            return [(tuple(error.path), f"not valid JSON Schema: {shorten(error.message, 200)}")]
        except (RecursionError, OverflowError, ValueError) as error:
            return [((), f"not valid JSON Schema: {error}")]
        known = [*self._validator.VALIDATORS, *_PASSIVE_KEYWORDS]
        checked = schema if unknown_keywords else ()
        unknown = [key for key in checked if key not in known and not key.startswith("x-")]
        return [
            *(((key,), f"not a JSON Schema keyword.{nearest(key, known)}") for key in unknown),
            *(((), _dangling(reference)) for reference in self._dangling_references()),
        ]

    def _dangling_references(self) -> Iterator[str]:
        from jsonschema import SchemaError
        from referencing import Registry
        from referencing.exceptions import Unresolvable
        from referencing.jsonschema import DRAFT202012

        root = DRAFT202012.create_resource(self._schema)
        pending = [(root, Registry().resolver_with_root(root))]
        for resource, resolver in pending:
            pending += [(part, resolver.in_subresource(part)) for part in resource.subresources()]
            if isinstance(resource.contents, dict) and "$ref" in resource.contents:
                reference = resource.contents["$ref"]
                try:
                    target = resolver.lookup(reference).contents
                    self._validator.check_schema(target)
                except (Unresolvable, ValueError, TypeError, SchemaError):
                    yield reference


def _dangling(reference: str) -> str:
    return f"$ref {quoted(reference)} leads to no schema within this one, and none is fetched"


def _is_certain(error: "ValidationError") -> bool:
    """Whether an error stands whatever the templates in the value will give."""
    if not any(templates_in(error.instance)):
        return True
    if error.context:
        failed = {cause.schema_path[0] for cause in error.context if _is_certain(cause)}
        return failed == {cause.schema_path[0] for cause in error.context}
    return error.validator in _SHAPE_KEYWORDS and not is_expression(error.instance)


def _is_wrong_type(error: "ValidationError") -> bool:
    return error.validator == "type" and not error.path


def _most_relevant(error: "ValidationError") -> "ValidationError":
    """Among the alternatives that failed, pick the error of one whose type was right."""
    causes = [cause for cause in error.context or () if not _is_wrong_type(cause)]
    return _most_relevant(next(filter(_is_certain, causes), causes[0])) if causes else error


def _explain(error: "ValidationError") -> Iterator[tuple[Place, str]]:
    place, value = tuple(error.absolute_path), error.instance
    rule: Any = error.validator_value
    schema: Any = error.schema
    if error.validator == "type" or error.context:
        rules: list[Any] = [cause.validator_value for cause in error.context or [error]]
        types = [name for one in rules for name in ([one] if isinstance(one, str) else one)]
        wanted = " or ".join(dict.fromkeys(TYPE_WORDS.get(name, name) for name in types))
        yield place, f"must be {wanted}, not {describe(value)}"
    elif error.validator == "enum":
        allowed = shorten(json.dumps(rule, ensure_ascii=False)[1:-1], 200)
        yield place, f"must be one of {allowed}, not {describe(value)}"
    elif error.validator == "required" and isinstance(value, dict):
        yield from (((*place, key), "is missing") for key in rule if key not in value)
    elif error.validator == "additionalProperties" and "patternProperties" not in schema:
        known = schema.get("properties", {})
        for key in value if isinstance(value, dict) else ():
            if key not in known:
                yield (*place, key), f"is unknown.{choices(key, known, 'Known')}"
    else:
        yield place, shorten(error.message.replace(repr(value), describe(value), 1), 200)
