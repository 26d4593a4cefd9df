"""Reading the body of a webhook as data: JSON, a form, or else text."""

import json
from email.message import Message
from typing import Any
from urllib.parse import parse_qs

from runner.common.errors import InputError
from runner.common.text import decode_text

MOST_FIELDS = 10_000


def read_body(body: bytes, content_type: str, scheme: str) -> Any:
    header = Message()
    header["content-type"] = content_type
    kind, charset = header.get_content_type(), header.get_content_charset()
    text = decode_text(body, "the body", charset, remedy="Send it as UTF-8.")
    if not text.strip():
        return None
    is_form = kind == "application/x-www-form-urlencoded"
    # curl calls whatever it sends a form, and some senders give no type.
    if kind.endswith("json") or text.lstrip().startswith(("{", "[")):
        try:
            return _read_json(text)
        except InputError:
            if kind.endswith("json") or is_form:
                raise
    if not is_form:
        return text
    form = _read_form(text, charset or "utf-8")
    is_wrapped = scheme == "github" and list(form) == ["payload"]
    return _read_json(str(form["payload"])) if is_wrapped else form


def _read_json(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError("the body is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"the body is not JSON: {error}") from None


def _read_form(text: str, charset: str) -> dict[str, str | list[str]]:
    """A field that is given more than once becomes a list."""
    try:
        fields = parse_qs(text, True, encoding=charset, errors="strict", max_num_fields=MOST_FIELDS)
    except ValueError as error:
        raise InputError(f"the body is not a form: {error}") from None
    return {name: values if values[1:] else values[0] for name, values in fields.items()}
