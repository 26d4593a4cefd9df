"""Checking the signature of a webhook, and finding the id by which a repeat is known.

The id comes only from what is signed. Otherwise a replay could pass for a new webhook.
"""

import hashlib
import hmac
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import ClassVar

from standardwebhooks import Webhook

from runner.common.errors import SignatureError
from runner.common.settings import check_webhook_secret
from runner.workflow.names import key_text

TOLERANCE = 300
"""The seconds by which a signed timestamp may differ from the time here."""

Headers = Mapping[str, str]
"""By their names in lower case."""


class Scheme(ABC):
    has_timestamp: ClassVar[bool] = True

    @abstractmethod
    def verify(self, secrets: Sequence[str], headers: Headers, body: bytes, now: float) -> str:
        """Return the webhook's id if any of its signatures was made with any of the secrets."""

    def check_secret(self, secret: str) -> None:
        """Raise a `ValueError` if nothing can be signed with it. Most schemes take any text."""
        secret.encode()


class Standard(Scheme):
    """Standard Webhooks. Svix sends the same headers under its own prefix."""

    def verify(self, secrets: Sequence[str], headers: Headers, body: bytes, now: float) -> str:
        prefix = "svix" if "svix-id" in headers and "webhook-id" not in headers else "webhook"
        id, timestamp, signatures = (
            _header(headers, f"{prefix}-{name}") for name in ("id", "timestamp", "signature")
        )
        time = datetime.fromtimestamp(_recent(timestamp, now), UTC)
        _match(signatures.split(), (Webhook(one).sign(id, time, body) for one in secrets))
        return _as_id(id) or _digest(id.encode())

    def check_secret(self, secret: str) -> None:
        check_webhook_secret(secret)


class GitHub(Scheme):
    """It signs only the body, and not `X-GitHub-Delivery`, so the body is the id."""

    has_timestamp = False

    def verify(self, secrets: Sequence[str], headers: Headers, body: bytes, now: float) -> str:
        signature = _header(headers, "x-hub-signature-256")
        _match([signature], (f"sha256={_hex_hmac(one, body)}" for one in secrets))
        return _digest(body)


class Stripe(Scheme):
    """It signs each redelivery anew, and may change the body, but not the `id` in it."""

    def verify(self, secrets: Sequence[str], headers: Headers, body: bytes, now: float) -> str:
        parts = [
            one.strip().partition("=") for one in _header(headers, "stripe-signature").split(",")
        ]
        timestamp = next((value for name, _, value in parts if name == "t"), "")
        signed = b"%d.%b" % (_recent(timestamp, now), body)
        signatures = [value for name, _, value in parts if name == "v1"]
        _match(signatures, (_hex_hmac(one, signed) for one in secrets))
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return key_text(json.loads(body)["id"])
        return _digest(body)


SCHEMES: Mapping[str, Scheme] = {"standard": Standard(), "github": GitHub(), "stripe": Stripe()}


def _header(headers: Headers, name: str) -> str:
    if not (value := headers.get(name, "").strip()):
        raise SignatureError(f"the header {name} is missing")
    return value


def _recent(timestamp: str, now: float) -> int:
    if not re.fullmatch("[0-9]{1,15}", timestamp):
        raise SignatureError("the signature's timestamp is not a number of seconds")
    if abs(int(timestamp) - now) > TOLERANCE:
        raise SignatureError(f"the signature's timestamp is over {TOLERANCE} seconds from now")
    return int(timestamp)


def _match(given: Sequence[str], wanted: Iterable[str]) -> None:
    pairs = ((one.encode(errors="replace"), right.encode()) for right in wanted for one in given)
    if not any(hmac.compare_digest(*pair) for pair in pairs):
        raise SignatureError("the signature does not fit the body and the trigger's secret")


def _hex_hmac(secret: str, data: bytes) -> str:
    return hmac.new(secret.encode(), data, "sha256").hexdigest()


def _as_id(text: str) -> str | None:
    with suppress(ValueError):
        return key_text(text)
    return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
