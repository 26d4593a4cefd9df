"""What is known of a value before a run: its type, its fields and its items."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from runner.common.wording import TYPE_WORDS, choices, quoted
from runner.workflow.schemas import type_of
from runner.workflow.templates import TemplateError

_DEEPEST = 5
_CONTAINERS = frozenset({"array", "object"})


@dataclass(frozen=True)
class ValueType:
    """If `types` is empty, nothing is known about the value."""

    types: frozenset[str] = frozenset()
    fields: Mapping[str, "ValueType"] = field(default_factory=dict)
    is_closed: bool = False
    """It has no other fields."""
    item: "ValueType | None" = None
    options: tuple[Any, ...] = ()
    description: str = ""

    @classmethod
    def of(cls, *types: str) -> Self:
        return cls(frozenset(types))

    @classmethod
    def list_of(cls, item: "ValueType") -> Self:
        return cls(frozenset({"array"}), item=item)

    @classmethod
    def of_value(cls, value: Any, depth: int = 0) -> "ValueType":
        if isinstance(value, dict) and depth < _DEEPEST:
            fields = {key: cls.of_value(item, depth + 1) for key, item in value.items()}
            return ValueType(frozenset({"object"}), fields, is_closed=True)
        if isinstance(value, list) and value and depth < _DEEPEST:
            return cls.list_of(cls.of_value(value[0], depth + 1))
        return ValueType() if value is None else cls.of(type_of(value))

    @classmethod
    def of_schema(cls, schema: Any, root: Any = None, depth: int = 0) -> "ValueType":
        if not isinstance(schema, dict) or depth > 2 * _DEEPEST:
            return ValueType()
        root = schema if root is None else root

        def inner(part: Any) -> ValueType:
            return cls.of_schema(part, root, depth + 1)

        if target := _referred_to(schema, root):
            one_type = inner(target)
        elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
            one_type = either([inner(one) for one in alternatives])
        else:
            options = tuple(schema.get("enum") or ([schema["const"]] if "const" in schema else ()))
            types = schema.get("type") or list(map(type_of, options))
            one_type = ValueType(
                frozenset([types] if isinstance(types, str) else types),
                {name: inner(part) for name, part in schema.get("properties", {}).items()},
                schema.get("additionalProperties") is False and "patternProperties" not in schema,
                inner(schema["items"]) if "items" in schema else None,
                options,
            )
        about = f"{schema.get('description', '')} {schema.get('format', '')}"
        return replace(one_type, description=" ".join(about.split()) or one_type.description)

    @property
    def main(self) -> str | None:
        """Its one type, leaving null aside."""
        types = self.types - {"null"}
        return next(iter(types)) if len(types) == 1 else None

    def at(self, key: str | int) -> "ValueType":
        if isinstance(key, int):
            return self.item or ValueType()
        if self.types and "object" not in self.types:
            raise TemplateError(f"it is {self}, and has no field {quoted(key)}")
        if self.is_closed and key not in self.fields:
            raise TemplateError(f"no field {quoted(key)}.{choices(key, self.fields, 'Fields')}")
        return self.fields.get(key, ValueType())

    def cannot_be(self, wanted: "ValueType") -> bool:
        """Whether no conversion could make it fit. Text may be a number, but a list may not."""
        mine, theirs = (
            {name if name in _CONTAINERS else "plain" for name in one_type.types - {"null"}}
            for one_type in (self, wanted)
        )
        if mine == theirs == {"array"} and self.item and wanted.item:
            return self.item.cannot_be(wanted.item)
        return bool(mine and theirs) and mine.isdisjoint(theirs)

    def __str__(self) -> str:
        return " or ".join(TYPE_WORDS.get(name, name) for name in sorted(self.types)) or "anything"


def _referred_to(schema: dict[str, Any], root: dict[str, Any]) -> Any:
    match str(schema.get("$ref", "")).split("/"):
        case ["#", holder, name]:
            return root.get(holder, {}).get(name)
    return None


def either(alternatives: list[ValueType]) -> ValueType:
    if not all(one_type.types for one_type in alternatives):
        return ValueType()
    types = frozenset().union(*(one_type.types for one_type in alternatives))
    solid = [one_type for one_type in alternatives if one_type.types != {"null"}]
    return replace(solid[0] if len(solid) == 1 else ValueType(), types=types)
