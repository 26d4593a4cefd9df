"""Whether a call has side effects or may be repeated. That can depend on its arguments."""

from collections.abc import Mapping
from typing import Any

from runner.tools.builtin.sql_text import is_plainly_a_read
from runner.workflow import ToolSpec

_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_IDEMPOTENT_METHODS = (*_READING_METHODS, "PUT", "DELETE")


def has_effect(tool: ToolSpec, args: Mapping[str, Any]) -> bool:
    if tool.is_built_in and tool.name == "http_request":
        return args.get("method", "GET") not in _READING_METHODS or isinstance(
            args.get("download"), str
        )
    return tool.may_change_things


def acts_once(tool: ToolSpec, args: Mapping[str, Any]) -> bool:
    """Whether the call must not be repeated after an attempt that may have taken effect."""
    if not tool.is_built_in or args.get("idempotent") is True:
        return tool.at_most_once
    if tool.name == "http_request":
        return args.get("method", "GET") not in _IDEMPOTENT_METHODS and not has_own_key(
            args.get("headers")
        )
    if tool.name == "sql_query":
        return not is_plainly_a_read(str(args.get("sql")))
    return tool.name == "send_email"


def has_own_key(headers: Any) -> bool:
    given = headers.items() if isinstance(headers, dict) else ()
    return any(name.lower() == "idempotency-key" and key not in (None, "") for name, key in given)
