from contextlib import closing

import pytest

from runner.errors import PermanentError, ToolError
from tests.support.receivers import MailReceiver


class Picky(MailReceiver):
    async def handle_RCPT(self, server, session, envelope, address, options):
        if refusal := {"gone": "550 Unknown", "busy": "450 Later"}.get(address.partition("@")[0]):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"


def test_an_email_arrives_as_written_and_is_retried_only_where_that_helps(use):
    def send(to, subject="Hi", body=""):
        return use("send_email", to=to, subject=subject, body=body)

    with pytest.raises(PermanentError, match="BRIEFRUN_SMTP_URL"):
        send("a@x.test")
    with closing(Picky()) as server:
        use.set(smtp_url=server.url, email_from="jobs@x.test")
        server.start()
        sent = send(["Zoë <a@x.test>, b@x.test"], "Café\nBcc: c@x.test", "é\t<b>\n.\n")
        [message] = server.messages
        assert sent == {"id": "<key-1@briefrun.invalid>", "to": ["a@x.test", "b@x.test"]}
        assert (message["Message-ID"], message["From"]) == (sent["id"], "jobs@x.test")
        assert message["Subject"] == "Café Bcc: c@x.test"
        assert message["X-RcptTo"] is message["Bcc"] is None
        assert message.get_content().splitlines() == ["é\t<b>", "."]
        with pytest.raises(ToolError, match="Later"):
            send("busy@x.test")
        for to in (
            "gone@x.test",
            "a@x.test, busy@x.test",
            "a",
            "a@",
            "",
            "a@x.test\nBcc: c@x.test",
        ):
            with pytest.raises(PermanentError):
                send(to)
        assert len(server.messages) == 2


def test_a_file_outside_the_workspace_is_not_attached(use):
    with pytest.raises(PermanentError, match="outside the workspace"):
        use("send_email", to="a@x.test", subject="", body="", attachments=["../tools.py"])
