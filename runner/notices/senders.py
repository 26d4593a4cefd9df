"""One attempt to send a notice by webhook, Slack or email. A failure raises `Undelivered`."""

import json
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from runner.common.settings import Settings
from runner.common.smtp import MailError, printable, send_mail
from runner.notices.notice import Notice
from runner.records.tables import NoticeRow
from runner.workflow.notify_targets import addresses_in

TIMEOUT = 10


class Undelivered(Exception):
    pass


class ReceiverDown(Undelivered):
    """The receiver is unreachable, so its other notices would fail too."""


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
    """Escape the text, since an error may hold `<!channel>`, which would alert everyone."""
    text = "\n".join([notice.summary, *notice.lines()])
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _signed(id: str, body: str, secret: str | None) -> dict[str, str]:
    """The headers of the Standard Webhooks scheme."""
    now = datetime.now(UTC)
    headers = {"webhook-id": id, "webhook-timestamp": str(int(now.timestamp()))}
    if secret:
        headers["webhook-signature"] = Webhook(secret).sign(id, now, body)
    return headers


def _post(url: str, body: str, headers: dict[str, str]) -> None:
    headers = {"content-type": "application/json", "user-agent": "briefrun", **headers}
    try:
        # The request is streamed so that the body of the response is never read.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT) as reply:
            if not reply.is_success:
                raise Undelivered(f"the receiver answered {reply.status_code}")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise Undelivered("the target is not an http:// or https:// address") from None
    except httpx.HTTPError as error:
        raise ReceiverDown(f"{type(error).__name__}: {error}") from None


def _mail(id: str, notice: Notice, addresses: list[str], settings: Settings) -> None:
    body = printable("\n".join([notice.summary, "", *notice.lines()]))
    try:
        send_mail(settings, id, addresses, f"[briefrun] {notice.summary}", body, notice.at)
    except MailError as error:
        raise Undelivered(str(error)) from None
