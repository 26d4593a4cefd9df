"""A tool's schema in a form that every server takes. Arguments are checked by the original."""

from typing import Any

_DATA_KEYWORDS = ("const", "default", "enum", "examples")
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")


def portable(schema: Any) -> Any:
    if isinstance(schema, list):
        return [portable(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    made: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _NAMED_SCHEMAS and isinstance(value, dict):
            made[key] = {name: portable(part) for name, part in value.items()}
        else:
            made[key] = value if key in _DATA_KEYWORDS else portable(value)
    if pattern := made.pop("pattern", None):  # llama.cpp refuses most patterns.
        made["description"] = f"{made.get('description', '')} Matches /{pattern}/.".lstrip()
    kinds = made.get("type")
    is_array = "array" in (kinds if isinstance(kinds, list) else [kinds])
    if is_array and not isinstance(made.get("items"), dict):
        made |= _with_items(made)
    return made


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
