"""`send_email`."""

from datetime import UTC, datetime
from email import policy
from email.errors import NonASCIILocalPartDefect
from pathlib import PurePath

from typing_extensions import TypedDict

from runner.errors import PermanentError, ToolError
from runner.mail import MailError, send_mail
from runner.settings import Settings
from runner.tools.builtin.workspace import Workspace
from runner.tools.context import ToolContext
from runner.workflow.wording import quoted


class Sent(TypedDict):
    id: str
    to: list[str]


def send_email(
    settings: Settings,
    to: str | list[str],
    subject: str,
    body: str,
    attachments: list[str] | None = None,
    *,
    ctx: ToolContext,
) -> Sent:
    """Send an email.

    Args:
        to: The address, or several.
        subject: The subject line.
        body: The message, as plain text.
        attachments: The paths of files to attach, within the workspace.

    Returns:
        The message's id, and the addresses that it went to.
    """
    recipients = [to] if isinstance(to, str) else to
    addresses = [address for text in recipients for address in _addresses_in(text)]
    if not addresses:
        raise PermanentError('"to" has no address')
    files = [(PurePath(path).name, Workspace(settings).read(path)) for path in attachments or ()]
    key, now = ctx.idempotency_key, datetime.now(UTC)
    try:
        id = send_mail(settings, key, recipients, subject, body, now, files)
    except MailError as error:
        raise (PermanentError if error.permanent else ToolError)(str(error)) from None
    return {"id": id, "to": addresses}


def _addresses_in(text: str) -> list[str]:
    fault = PermanentError(f"{quoted(text)} is not an email address, or several with commas")
    try:
        header = policy.default.header_factory("To", text)
    except Exception:  # The parser has more ways to fail than it documents.
        raise fault from None
    defects = [one for one in header.defects if not isinstance(one, NonASCIILocalPartDefect)]
    if defects or not text.isprintable() or not all(one.domain for one in header.addresses):
        raise fault
    return [one.addr_spec for one in header.addresses]
