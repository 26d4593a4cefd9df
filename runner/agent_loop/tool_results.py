"""What a tool returned or raised, as text for a model."""

import json
from typing import Any

from runner.common.errors import BriefrunError, InputError, PermanentError
from runner.common.settings import MIB, Limits
from runner.workflow import encode_value

MAX_RESULT_CHARS = 16_000
_LIMITS = Limits(max_payload_bytes=64 * MIB, max_nesting=128)


def result_text(value: Any) -> str:
    if isinstance(value, str):
        return value or '""'
    try:
        plain = json.loads(encode_value(value, _LIMITS, "its result"))
    except InputError as error:
        raise InputError(f"the tool ran, but there is no way to show {error}") from None
    return json.dumps(plain, ensure_ascii=False)


def error_text(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        message = ""
    if message and isinstance(error, BriefrunError | PermanentError):
        return message
    return f"{type(error).__name__}: {message}".removesuffix(": ")


def abridged(text: str, most: int) -> str:
    """Keep both ends of a long text, and say how much is gone."""
    if len(text) <= most:
        return text
    head, tail = text[: most - most // 4], text[len(text) - most // 4 :]
    return f"{head}\n[cut: {len(text) - most:,} of {len(text):,} characters left out]\n{tail}"


def excerpt(value: Any, most: int) -> str:
    return abridged(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), most
    )
