"""The JSON output that the command line and the web API share."""

import json
from datetime import datetime
from typing import Any


def as_json(data: Any, indent: int | None = 2, *, ascii: bool = True) -> str:
    return json.dumps(data, indent=indent, ensure_ascii=ascii, default=jsonable)


def jsonable(value: Any) -> Any:
    # Pydantic's own JSON is avoided, because it refuses lone surrogates in an output.
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if hasattr(value, "to_document"):
        return value.to_document()
    fields = type(value).model_fields
    return {field.alias or name: vars(value)[name] for name, field in fields.items()}
