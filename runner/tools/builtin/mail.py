"""`send_email`."""

from datetime import UTC, datetime
from email import policy
from email.errors import NonASCIILocalPartDefect

from typing_extensions import TypedDict

from runner.common.errors import CallError, PermanentError, ToolError
from runner.common.file_values import File
from runner.common.settings import Settings
from runner.common.smtp import MailError, send_mail
from runner.common.wording import quoted
from runner.tools.builtin.workspace import Workspace
from runner.tools.context import ToolContext
from runner.workflow.values import most_read, too_large


class Sent(TypedDict):
    id: str
    to: list[str]


def send_email(
    settings: Settings,
    to: str | list[str],
    subject: str,
    body: str,
    attachments: list[str | File] | None = None,
    idempotent: bool = False,
    html: str | None = None,
    cc: str | list[str] | None = None,
    reply_to: str | list[str] | None = None,
    *,
    ctx: ToolContext,
) -> Sent:
    """Send an email.

    Args:
        to: The address, or several.
        subject: The subject line.
        body: The message, as plain text.
        attachments: The files to attach: paths in the workspace, or files that steps have given.
        idempotent: True if it is better sent twice than perhaps not at all.
        html: The same message as HTML, which mail programs show in place of the text. Values
            that are joined in this argument are escaped.
        cc: Who gets a copy.
        reply_to: Where replies should go.

    Returns:
        The message's id, and the addresses that it went to.
    """
    to, cc, reply_to = map(_listed, (to, cc, reply_to))
    try:
        main, copied, _ = (
            [a for text in one for a in _addresses_in(text)] for one in (to, cc, reply_to)
        )
        if not main:
            raise PermanentError('"to" has no address')
        files = _attached(attachments or [], settings)
    except CallError as error:
        error.had_no_effect = True
        raise
    key, now = ctx.idempotency_key, datetime.now(UTC)
    try:
        id = send_mail(
            settings, key, to, subject, body, now, files, html=html, cc=cc, reply_to=reply_to
        )
    except MailError as error:
        kind = PermanentError if error.permanent else ToolError
        raise kind(str(error), had_no_effect=not error.may_have_gone) from None
    return {"id": id, "to": main + copied}


def _listed(addresses: str | list[str] | None) -> list[str]:
    return [addresses] if addresses and isinstance(addresses, str) else list(addresses or ())


def _attached(attachments: list[str | File], settings: Settings) -> list[tuple[str, bytes]]:
    workspace, room, files = Workspace(settings), most_read(settings), []
    for file in map(workspace.file, attachments):
        if (room := room - file.size) < 0:
            limit = too_large(most_read(settings), "BRIEFRUN_MAX_RESULTS_BYTES")
            raise PermanentError(f"the attachments are {limit}; send a link instead")
        files.append((file.name, workspace.read(file)))
    return files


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
