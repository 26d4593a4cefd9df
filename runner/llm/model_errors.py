"""What went wrong with a request, and whether trying again can help."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from runner.common.errors import BriefrunError

_TEMPORARY_STATUSES = (408, 409, 425, 429)
_PERMANENT_STATUSES = (501, 505)
_MALFORMED_OUTPUT_CODES = ("tool_use_failed", "output_parse_failed", "json_validate_failed")
"""Groq answers 400 with these codes when the model wrote something malformed. A retry can help."""
_NO_CREDIT = re.compile(r"insufficient_quota|insufficient (balance|credit)", re.I)
_TOO_LONG = re.compile(
    r"context[ _](size|length|window)|prompt is too long|input token count .*exceeds", re.I
)
_BAD_REQUEST = re.compile(r"invalid_request|invalid_api_key|authentication_error")
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_CHECK_THE_KEY = "Check LLM_API_KEY."
_CHECK_THE_URL = "Check LLM_BASE_URL, which usually ends in /v1, and LLM_MODEL."
_ADVICE = {401: _CHECK_THE_KEY, 403: _CHECK_THE_KEY, 404: _CHECK_THE_URL, 405: _CHECK_THE_URL}


class ModelError(BriefrunError):
    """A call of a model failed. If `permanent`, the same call would fail again."""

    http_status = 502

    def __init__(
        self, message: str, *, permanent: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.permanent = permanent
        self.retry_after = retry_after
        """The seconds that the server asked us to wait, if it said."""


class ContextExceededError(ModelError):
    """The request does not fit into the model's context."""


class StoppedError(ModelError):
    """The caller set `stop`."""

    def __init__(self, message: str = "stopped before the model had finished") -> None:
        super().__init__(message)


class RequestFailure(Exception):
    """A failed request, in the server's own words.

    Those may hold secrets, so this never leaves the package. It is redacted into a `ModelError`.
    """

    def __init__(
        self,
        cause: str,
        *,
        advice: str = "",
        permanent: bool = False,
        retry_after: float | None = None,
        status: int | None = None,
        response_body: str = "",
        is_too_long: bool = False,
    ) -> None:
        super().__init__()
        self.cause, self.advice = cause, advice
        self.permanent, self.retry_after = permanent, retry_after
        self.status, self.response_body = status, response_body
        self.is_too_long = is_too_long


def failure_from_response(status: int, body: str, headers: Mapping[str, str]) -> RequestFailure:
    """Read an error, whether it came with its own status or inside a 200."""
    error = _error_in(body)
    if status < 300:
        code = str(error.get("code"))
        by_type = 400 if _BAD_REQUEST.search(body) else 500
        status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else by_type
    upstream = _upstream_error(error)
    message = _message(error) or body.strip() or "no explanation"
    if upstream:
        provider = error["metadata"].get("provider_name") or "the provider"
        message += f" ({provider}: {_message(upstream)})"
    if (upstream or error).get("code") in _MALFORMED_OUTPUT_CODES:
        # The body quotes the model's own text, which must not be read as the server's complaint.
        return RequestFailure(f"answered {status}: {message}", status=status)
    is_temporary = status in _TEMPORARY_STATUSES or (
        status >= 500 and status not in _PERMANENT_STATUSES
    )
    advice = _CHECK_THE_URL if status < 400 else _ADVICE.get(status, "")
    is_too_long = status != 429 and bool(_TOO_LONG.search(body))
    if _NO_CREDIT.search(body):
        is_temporary, advice = False, "The account is out of credit."
    elif is_too_long:
        is_temporary, advice = False, "Give the model a larger context, or less to read."
    return RequestFailure(
        f"answered {status}: {message}",
        advice=advice,
        permanent=not is_temporary,
        retry_after=_retry_after(headers, body),
        status=status,
        response_body=body,
        is_too_long=is_too_long,
    )


def is_error(frame: Mapping[str, Any]) -> bool:
    return bool(frame.get("error")) or frame.get("object") == "error"


def _error_in(body: str) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    match value:
        case {"error": dict(error)} | [{"error": dict(error)}, *_]:
            return error
        case {"error": str(message)} if "message" not in value:
            return {"message": message}
    return value if isinstance(value, dict) else {}


def _upstream_error(error: dict[str, Any]) -> dict[str, Any]:
    """OpenRouter says only "Provider returned error", and keeps the cause in `metadata.raw`."""
    match error:
        case {"metadata": {"raw": raw}} if raw:
            text = raw if isinstance(raw, str) else json.dumps(raw)
            inner = _error_in(text)
            return inner | {"message": _message(inner) or text}
    return {}


def _message(error: dict[str, Any]) -> str:
    return str(error.get("message") or error.get("detail") or "")


def seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    """What `Retry-After` asks for, as a number or as a date."""
    header = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
        return float(header)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return None


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    if (seconds := seconds_to_wait(headers)) is not None:
        return seconds
    return float(found[1]) if (found := _RETRY_DELAY.search(body)) else None
