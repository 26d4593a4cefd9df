"""Data as JSON, the same on the command line and on the web."""

import json
from datetime import datetime
from typing import Any


def as_json(data: Any, indent: int | None = 2, *, ascii: bool = True) -> str:
    return json.dumps(data, indent=indent, ensure_ascii=ascii, default=_jsonable)


def _jsonable(value: Any) -> Any:
    # Not pydantic's own JSON, which refuses the lone surrogates that an output may hold.
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if hasattr(value, "to_document"):
        return value.to_document()
    fields = type(value).model_fields
    return {field.alias or name: getattr(value, name) for name, field in fields.items()}
