import asyncio
import ssl
import subprocess
from contextlib import closing

import pytest

from runner.common import smtp
from runner.common.errors import PermanentError, ToolError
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


def test_an_international_domain_needs_nothing_of_the_server(use):
    with closing(MailReceiver()) as server:
        use.set(smtp_url=server.url, email_from="jobs@straße.test")
        server.start()
        use("send_email", to="Zoë <a@bücher.test>", subject="", body="")
    [address] = server.messages[0]["To"].addresses
    assert (address.display_name, address.domain) == ("Zoë", "xn--bcher-kva.test")
    assert server.messages[0]["From"] == "jobs@xn--strae-oqa.test"


class Slow(MailReceiver):
    """It takes a whole message only after a pause. With no `verdict`, it hangs up."""

    verdict = "250 OK"

    async def handle_DATA(self, server, session, envelope):
        await asyncio.sleep(1.2 if self.verdict == "250 OK" else 0)
        if self.verdict is None:
            server.transport.close()
        return self.verdict or "250 OK"


def test_the_last_reply_is_waited_for_and_only_a_lost_one_leaves_doubt(use, monkeypatch):
    monkeypatch.setattr(smtp, "TIMEOUT", 1)
    with closing(Slow()) as server:
        use.set(smtp_url=server.url)
        server.start()
        assert use("send_email", to="a@x.test", subject="", body="")["to"] == ["a@x.test"]
        for server.verdict, had_no_effect in (("451 Later", True), (None, False)):
            with pytest.raises(ToolError) as caught:
                use("send_email", to="a@x.test", subject="", body="")
            assert caught.value.had_no_effect is had_no_effect


def test_a_relay_is_trusted_by_its_own_authority(use, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "relay.pem"
    made = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=relay"
    made += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*made.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with closing(MailReceiver(context)) as server:
        server.start()
        use.set(smtp_url=server.url)
        with pytest.raises(PermanentError, match="CERTIFICATE_VERIFY_FAILED"):
            use("send_email", to="a@x.test", subject="", body="")
        use.set(smtp_url=server.url, smtp_ca_file=certificate)
        use("send_email", to="a@x.test", subject="", body="")
    assert len(server.messages) == 1
