"""What the editor offers to insert: calls of tools, and the words of the notation."""

import json
from collections.abc import Iterable
from typing import Any

from runner.compiler.brief.expressions import write_name
from runner.compiler.brief.prose import SECTIONS
from runner.compiler.generate.tool_listing import shape
from runner.workflow import ToolSpec
from runner.workflow.kinds import KIND_KEYS, STEP_KEYS
from runner.workflow.templates.filters import FILTERS
from runner.workflow.value_types import ValueType

_BLANKS = {"integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
_KINDS = {
    "approval": ('approval("")', "Wait for a person to say yes."),
    "sleep": ('sleep("5m")', "Wait for a time."),
    "wait_for": ('wait_for("")', "Wait for an event from outside."),
    "workflow": ('workflow("")', "Run a stored workflow."),
    "block": ("block()", "Take each item through several steps."),
    "agent": ("agent()", "Have a model do the step on every run."),
}


def palette(specs: Iterable[ToolSpec]) -> dict[str, Any]:
    """As JSON, for both the page and its script."""
    in_call = (*KIND_KEYS, "id", "content", "args", "planning")
    return {
        "tools": [*map(_tool, specs)],
        "kinds": [
            {"name": name, "call": call, "summary": summary, "arguments": []}
            for name, (call, summary) in _KINDS.items()
        ],
        "fields": [key for key in STEP_KEYS if key not in in_call],
        "filters": sorted(FILTERS),
        "sections": SECTIONS,
    }


def _tool(spec: ToolSpec) -> dict[str, Any]:
    required, kinds = (
        spec.parameters.get("required", ()),
        ValueType.of_schema(spec.parameters).fields,
    )
    schemas = spec.parameters.get("properties", {})
    given = (f"{write_name(name)}={_blank(one)}" for name, one in kinds.items() if name in required)
    return {
        "name": spec.name,
        "call": f"{spec.name}({', '.join(given)})",
        "summary": spec.summary,
        "description": spec.description,
        "isBuiltIn": spec.is_built_in,
        "changesThings": spec.may_change_things,
        "gives": shape(ValueType.of_schema(spec.returns)),
        "arguments": [
            _argument(name, kind, schemas[name], name in required) for name, kind in kinds.items()
        ],
    }


def _argument(name: str, kind: ValueType, schema: Any, is_required: bool) -> dict[str, str]:
    schema = schema if isinstance(schema, dict) else {}
    default = schema.get("default")
    optional = "optional" if default is None else f"default {json.dumps(default)}"
    return {
        "name": name,
        "type": shape(kind) if is_required else f"{shape(kind)}, {optional}",
        "description": str(schema.get("description", "")),
    }


def _blank(kind: ValueType) -> str:
    """A value of the right type, to be typed over."""
    blanks = [] if "string" in kind.types else [_BLANKS[t] for t in _BLANKS if t in kind.types]
    return json.dumps([*(kind.options or ()), *blanks, ""][0], ensure_ascii=False)
