"""`send_email`."""

from datetime import UTC, datetime
from email import policy
from email.errors import NonASCIILocalPartDefect
from pathlib import PurePath

from typing_extensions import TypedDict

from runner.common.errors import CallError, PermanentError, ToolError
from runner.common.settings import Settings
from runner.common.smtp import MailError, send_mail
from runner.common.wording import quoted
from runner.tools.builtin.workspace import Workspace
from runner.tools.context import ToolContext


class Sent(TypedDict):
    id: str
    to: list[str]


def send_email(
    settings: Settings,
    to: str | list[str],
    subject: str,
    body: str,
    attachments: list[str] | None = None,
    idempotent: bool = False,
    *,
    ctx: ToolContext,
) -> Sent:
    """Send an email.

    Args:
        to: The address, or several.
        subject: The subject line.
        body: The message, as plain text.
        attachments: The paths of files to attach, within the workspace.
        idempotent: True if it is better sent twice than perhaps not at all.

    Returns:
        The message's id, and the addresses that it went to.
    """
    recipients = [to] if isinstance(to, str) else to
    try:
        addresses = [address for text in recipients for address in _addresses_in(text)]
        if not addresses:
            raise PermanentError('"to" has no address')
        files = [(PurePath(one).name, Workspace(settings).read(one)) for one in attachments or ()]
    except CallError as error:
        error.had_no_effect = True
        raise
    key, now = ctx.idempotency_key, datetime.now(UTC)
    try:
        id = send_mail(settings, key, recipients, subject, body, now, files)
    except MailError as error:
        kind = PermanentError if error.permanent else ToolError
        raise kind(str(error), had_no_effect=not error.may_have_gone) from None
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
