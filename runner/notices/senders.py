"""One attempt to hand a notice over. What fails raises `Undelivered`."""

import base64
import binascii
import hmac
import json
import smtplib
import socket
import ssl
import time
from contextlib import suppress
from email.message import EmailMessage
from email.utils import format_datetime
from urllib.parse import unquote, urlsplit

import httpx

from runner.notices.notice import Notice
from runner.records.tables import NoticeRow
from runner.settings import Settings
from runner.workflow.targets import addresses_in

TIMEOUT = 10
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Undelivered(Exception):
    pass


class ReceiverDown(Undelivered):
    """Any other notice to it would fail too."""


def send(row: NoticeRow, target: str, settings: Settings) -> None:
    notice = Notice.model_validate(json.loads(row.body))
    if row.channel == "email":
        _mail(row.id, notice, addresses_in(target), settings)
    elif row.channel == "slack":
        _post(target, json.dumps({"text": _for_slack(notice), "mrkdwn": False}), {})
    else:
        body = json.dumps({"id": row.id, **json.loads(row.body)})
        _post(target, body, _signed(row.id, body, settings.webhook_secret))


def _for_slack(notice: Notice) -> str:
    """In Slack `<!channel>` rings everyone, and an error may hold any text."""
    text = "\n".join([notice.summary, *notice.lines()])
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _signed(id: str, body: str, secret: str | None) -> dict[str, str]:
    """The headers of the Standard Webhooks scheme."""
    headers = {"webhook-id": id, "webhook-timestamp": str(int(time.time()))}
    if not secret:
        return headers
    key = secret.encode()
    if secret.startswith("whsec_"):
        with suppress(binascii.Error):
            key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = hmac.digest(key, ".".join([*headers.values(), body]).encode(), "sha256")
    return headers | {"webhook-signature": f"v1,{base64.b64encode(signature).decode()}"}


def _post(url: str, body: str, headers: dict[str, str]) -> None:
    headers = {"content-type": "application/json", "user-agent": "briefrun", **headers}
    try:
        # As a stream, so that the answer's body is never read.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT) as reply:
            if not reply.is_success:
                raise Undelivered(f"the receiver answered {reply.status_code}")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise Undelivered("the target is not an http:// or https:// address") from None
    except httpx.HTTPError as error:
        raise ReceiverDown(f"{type(error).__name__}: {error}") from None


def _mail(id: str, notice: Notice, addresses: list[str], settings: Settings) -> None:
    if not settings.smtp_url:
        raise Undelivered("this worker has no BRIEFRUN_SMTP_URL")
    message = EmailMessage()
    try:
        message["From"] = settings.email_from or f"briefrun@{socket.gethostname()}"
        message["To"] = ", ".join(addresses)
        message["Subject"] = _printable(f"[briefrun] {notice.summary}").replace("=?", "= ?")
        message["Date"] = format_datetime(notice.at)
        message["Message-ID"] = f"<{id}@briefrun.invalid>"
        message.set_content(_printable("\n".join([notice.summary, "", *notice.lines()])))
        with _connect(settings.smtp_url) as server:
            if refused := server.send_message(message):
                raise Undelivered(f"the server refused {', '.join(refused)}")
    except (OSError, ValueError) as error:
        raise Undelivered(f"{type(error).__name__}: {error}") from None


def _connect(url: str) -> smtplib.SMTP:
    parts, context = urlsplit(url), ssl.create_default_context()
    host = parts.hostname or ""
    if parts.scheme == "smtps":
        server: smtplib.SMTP = smtplib.SMTP_SSL(
            host, parts.port or 465, timeout=TIMEOUT, context=context
        )
    else:
        server = smtplib.SMTP(host, parts.port or (587 if parts.username else 25), timeout=TIMEOUT)
    try:
        server.ehlo_or_helo_if_needed()
        # A password crosses a network only under TLS. A local relay's certificate is rarely valid.
        wants_tls = parts.username or server.has_extn("starttls")
        if parts.scheme == "smtp" and host not in _LOOPBACK and wants_tls:
            server.starttls(context=context)
        if parts.username:
            server.login(unquote(parts.username), unquote(parts.password or ""))
    except BaseException:
        server.close()
        raise
    return server


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)
