"""NESTFUL's specs as tools. They have no implementation."""

from runner import PermanentError, Tool
from tests.eval.nestful.data import parameters_of

_TYPES = {name: name for name in ("string", "number", "integer", "boolean", "array", "object")}
_TYPES |= {"float": "number", "enum": "string", "date (yyyy-mm-dd)": "string"}


def tools_of(dataset):
    return {name: _tool(spec) for name, spec in dataset.specs.items()}


def _tool(spec):
    parameters = parameters_of(spec)
    schema = {
        "type": "object",
        "properties": {name: _schema(one) for name, one in parameters.items()},
        "required": [name for name, one in parameters.items() if one.get("required")],
        "additionalProperties": False,
    }
    returns = _schema({"type": "object", "properties": spec["output_parameters"]})
    return Tool.from_schema(
        spec["name"], schema, _unimplemented, description=spec["description"], returns=returns
    )


def _schema(written):
    if isinstance(written, str):
        written = {"type": written}
    schema = {key: written[key] for key in ("description", "format") if key in written}
    if kind := _TYPES.get(written.get("type", "").lower()):
        schema["type"] = kind
    for key in ("enum", "allowed_values", "possible_values"):
        if isinstance(written.get(key), list) and written[key]:
            schema["enum"] = written[key]
    for key in ("default", "default_value"):
        if key in written:
            schema["default"] = written[key]
    if "items" in written:
        schema["items"] = _schema(written["items"])
    if "properties" in written:
        schema["properties"] = {key: _schema(one) for key, one in written["properties"].items()}
    return schema


def _unimplemented(**_):
    raise PermanentError("NESTFUL's tools cannot be run")
