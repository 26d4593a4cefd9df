"""Simplifying a tool's schema so that every server accepts it. Validation uses the original."""

from typing import Any

_DATA_KEYWORDS = ("const", "default", "enum", "examples")
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")


def portable_schema(schema: Any) -> Any:
    if isinstance(schema, list):
        return [portable_schema(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    result: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _NAMED_SCHEMAS and isinstance(value, dict):
            result[key] = {name: portable_schema(part) for name, part in value.items()}
        else:
            result[key] = value if key in _DATA_KEYWORDS else portable_schema(value)
    if pattern := result.pop("pattern", None):  # llama.cpp refuses most patterns.
        result["description"] = f"{result.get('description', '')} Matches /{pattern}/.".lstrip()
    kinds = result.get("type")
    is_array = "array" in (kinds if isinstance(kinds, list) else [kinds])
    if is_array and not isinstance(result.get("items"), dict):
        result |= _with_items(result)
    return result


def _with_items(array: dict[str, Any]) -> dict[str, Any]:
    """OpenAI wants one schema under `items`, even for a tuple, which has one for each place."""
    items = array.get("items")
    # Older drafts of JSON Schema list a tuple's places under `items`.
    places = items if isinstance(items, list) else array.get("prefixItems")
    if not places:
        return {"items": {}}
    kinds = [one for n, one in enumerate(places) if one not in places[:n]]
    tuple_ = {"prefixItems": places, "items": kinds[0] if len(kinds) == 1 else {"anyOf": kinds}}
    if items is False or array.get("additionalItems") is False:
        return tuple_ | {"maxItems": len(places)}
    may_be_longer = array.get("maxItems", len(places) + 1) > len(places)
    return tuple_ | {"items": {}} if may_be_longer else tuple_
