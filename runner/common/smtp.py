"""Sending one email through the configured SMTP server, for notices and for `send_email`."""

import mimetypes
import smtplib
import socket
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import idna

from runner.common.settings import Settings

TIMEOUT = 60
FINAL_TIMEOUT = 600
"""Seconds to wait for the reply to a whole message, as RFC 5321 asks in 4.5.3.2.6."""
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class MailError(Exception):
    """If `permanent`, sending it again would fail again, or would reach someone twice."""

    def __init__(self, message: str, *, permanent: bool, may_have_gone: bool = False) -> None:
        super().__init__(message)
        self.permanent, self.may_have_gone = permanent, may_have_gone


class _Session(smtplib.SMTP):
    """An SMTP session that tracks whether the server may already have accepted the message."""

    may_have_accepted = False

    def send(self, s: Any) -> None:
        if isinstance(s, bytes) and s.endswith(b"\r\n.\r\n") and self.sock:
            self.may_have_accepted = True
            self.sock.settimeout(FINAL_TIMEOUT)
        super().send(s)

    def data(self, msg: Any) -> tuple[int, bytes]:
        code, words = super().data(msg)
        self.may_have_accepted = not 400 <= code < 600
        if self.sock:
            self.sock.settimeout(TIMEOUT)
        return code, words


class _SecureSession(_Session, smtplib.SMTP_SSL):
    pass


def send_mail(
    settings: Settings,
    key: str,
    to: Sequence[str],
    subject: str,
    body: str,
    date: datetime,
    attachments: Sequence[tuple[str, bytes]] = (),
    *,
    html: str | None = None,
    cc: Sequence[str] = (),
    reply_to: Sequence[str] = (),
) -> str:
    """Return the Message-ID. It is made from `key`, so that a mailbox can detect a duplicate."""
    if not settings.smtp_url:
        raise MailError("this worker has no BRIEFRUN_SMTP_URL", permanent=True)
    message = EmailMessage(policy.default.clone(cte_type="7bit"))
    id, server = f"<{key}@briefrun.invalid>", None
    try:
        message["From"] = _addresses([settings.email_from or f"briefrun@{socket.gethostname()}"])
        message["To"] = _addresses(to)
        for header, addresses in (("Cc", cc), ("Reply-To", reply_to)):
            if addresses:
                message[header] = _addresses(addresses)
        message["Subject"] = _header_text(subject)
        message["Date"] = format_datetime(date)
        message["Message-ID"] = id
        message.set_content(body)
        if html:
            message.add_alternative(html, subtype="html")
        for name, data in attachments:
            kind, encoding = mimetypes.guess_type(name)
            main, sub = (kind if kind and not encoding else "application/octet-stream").split("/")
            message.add_attachment(data, main, sub, filename=_header_text(name))
        with closing(_connect(settings.smtp_url, settings.smtp_ca_file)) as server:
            refused = server.send_message(message)
            with suppress(OSError):  # The message is already accepted.
                server.quit()
    except (OSError, ValueError) as error:
        cause, gone = f"{type(error).__name__}: {error}", bool(server and server.may_have_accepted)
        raise MailError(cause, permanent=_is_permanent(error), may_have_gone=gone) from None
    if refused:
        cause = f"the server refused {', '.join(refused)}, and took it for the others"
        raise MailError(cause, permanent=True, may_have_gone=True)
    return id


def _addresses(texts: Sequence[str]) -> list[Address]:
    """Parse addresses. An international domain is converted to ASCII, which all servers accept."""
    found = policy.default.header_factory("To", ", ".join(texts)).addresses
    return [
        Address(one.display_name, one.username, idna.encode(one.domain, uts46=True).decode())
        if not one.domain.isascii()
        else one
        for one in found
    ]


def _header_text(text: str) -> str:
    # The `email` package would decode anything that looks like an encoded word, even into line
    # breaks.
    return printable(" ".join(text.split())).replace("=?", "= ?")


def printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


def _is_permanent(error: Exception) -> bool:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 for code, _ in error.recipients.values())
    if isinstance(error, smtplib.SMTPResponseException):
        return error.smtp_code >= 500
    return isinstance(error, ValueError | smtplib.SMTPNotSupportedError)


def _connect(url: str, ca_file: Path | None) -> _Session:
    parts, context = urlsplit(url), ssl.create_default_context()
    host = parts.hostname or ""
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise ValueError(f"BRIEFRUN_SMTP_CA_FILE cannot be used: {error}") from None
    if parts.scheme == "smtps":
        server: _Session = _SecureSession(host, parts.port or 465, timeout=TIMEOUT, context=context)
    else:
        server = _Session(host, parts.port or (587 if parts.username else 25), timeout=TIMEOUT)
    try:
        server.ehlo_or_helo_if_needed()
        # A password is sent over a network only with TLS. A local relay is exempt, because its
        # certificate is rarely valid.
        wants_tls = parts.username or server.has_extn("starttls")
        if parts.scheme == "smtp" and host not in _LOOPBACK and wants_tls:
            server.starttls(context=context)
        if parts.username:
            server.login(unquote(parts.username), unquote(parts.password or ""))
    except BaseException:
        server.close()
        raise
    return server
