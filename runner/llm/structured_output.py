"""Asking for JSON, and finding it in what comes back."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.S | re.I)
_NOT_STRICT = frozenset({"oneOf", "allOf", "not", "if", "patternProperties", "prefixItems"})


def schema_instruction(schema: dict[str, Any]) -> str:
    """The words that ask for a schema where the server cannot enforce it."""
    compact = json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
    return f"Give your final answer as JSON alone, matching this JSON Schema: {compact}"


def parse_json(text: str) -> Any:
    """Like `json.loads`, but with no NaN or infinity, and no error other than `ValueError`."""
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def is_json(text: str) -> bool:
    try:
        parse_json(text)
    except ValueError:
        return False
    return True


def find_json(text: str) -> str | None:
    """The JSON that a text is, or that it holds in a code fence or between words."""
    return next((one.strip() for one in _candidates(text) if is_json(one)), None)


def is_strict(schema: Any) -> bool:
    """Whether OpenAI's strict mode takes a schema: every object closed, every key required."""
    if not isinstance(schema, dict) or schema.keys() & _NOT_STRICT:
        return False
    kinds = schema.get("type", [])
    properties = schema.get("properties", {})
    if "object" in kinds or properties:
        is_closed = schema.get("additionalProperties") is False
        if not is_closed or set(schema.get("required", ())) != set(properties):
            return False
    parts = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    if "array" in kinds:
        parts.append(schema.get("items"))
    return bool(kinds or schema.keys() & {"anyOf", "$ref"}) and all(map(is_strict, parts))


def _candidates(text: str) -> Iterator[str]:
    yield text
    yield from reversed(_FENCED.findall(text))
    # Only the outermost brackets: a part of a broken value must not pass for the whole.
    if opening := re.search(r"[{\[]", text):
        yield text[opening.start() : text.rfind("}" if opening[0] == "{" else "]") + 1]


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a JSON number")
    return number
