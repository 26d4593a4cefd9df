"""`http_request` and `send_email` with files."""

import email
import email.policy
import gzip
from contextlib import closing
from pathlib import Path

import pytest

from runner import File
from runner.common.errors import PermanentError, ToolError
from tests.support.api import Api
from tests.support.receivers import MailReceiver

DATA = bytes(range(256)) * 10_000


@pytest.fixture
def api():
    with Api() as api:
        yield api


def test_a_download_is_a_file_or_is_saved_and_is_not_bound_by_the_limit_on_answers(use, api):
    use.set(max_payload_bytes=10, max_results_bytes=10)
    named = {"Content-Disposition": 'attachment; filename="../../a b.bin"'}
    api.answers = [(200, named, DATA), (200, {}, DATA)]
    first, second = (use("http_request", url=f"{api.url}/x.zip", download=True) for _ in "12")
    assert (first["body"].name, second["body"].name) == ("a b.bin", "x.zip")
    assert use("http_request", url=api.url, download="in/x.bin")["body"] == "in/x.bin"
    assert first["body"].read() == Path("workspace/in/x.bin").read_bytes() == DATA


def test_a_download_that_fails_leaves_the_earlier_file(use, api):
    Path("workspace/x").write_text("earlier")
    use.set(max_file_bytes=1000)
    for answer, kind, words in [
        ((404, {}, b"gone"), PermanentError, "404"),
        ((200, {"Content-Length": "99"}, b"cut"), ToolError, "failed"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(DATA)), PermanentError, "MAX_FILE"),
    ]:
        api.answers = [answer]
        with pytest.raises(kind, match=words):
            use("http_request", url=api.url, download="x")
    api.answers = [(304, {}, b"")]
    assert use("http_request", url=api.url, download="x")["status"] == 304
    assert [one.read_text() for one in Path("workspace").iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "args",
    [
        {"download": "../x"},
        {"download": "folder/"},
        {"upload": "../.env"},
        {"upload": "missing"},
        {"upload": File(b"x"), "body": "x"},
        {"form_field": "f"},
    ],
)
def test_a_mistake_is_found_before_anything_is_sent(use, api, args):
    with pytest.raises((PermanentError, ToolError)) as caught:
        use("http_request", url=api.url, method="POST", **args)
    assert caught.value.had_no_effect and not api.seen


def test_an_upload_is_sent_whole_and_again_after_a_redirect(use, api):
    Path("workspace/a.png").write_bytes(DATA)
    api.answers = [(307, {"Location": "/new"}, b""), (200, {}, b"")]
    use("http_request", url=api.url, method="PUT", upload="a.png")
    seen = [(path, headers["Content-Type"], sent == DATA) for _, path, headers, sent in api.seen]
    assert seen == [("/", "image/png", True), ("/new", "image/png", True)]


def test_an_upload_may_be_the_field_of_a_form(use, api):
    file = File(b"1,2", 'a"\r\nX: y.csv')
    use("http_request", url=api.url, method="POST", upload=file, form_field="doc")
    [(_, _, headers, sent)] = api.seen
    head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
    [part] = email.message_from_bytes(head + sent, policy=email.policy.HTTP).iter_parts()
    assert part.get_param("name", header="content-disposition") == "doc" and part["X"] is None
    assert (part.get_filename(), part.get_content()) == ("a%22%0D%0AX: y.csv", "1,2")


def test_an_email_has_html_copies_a_reply_address_and_files(use):
    class Receiver(MailReceiver):
        async def handle_DATA(self, server, session, envelope):
            self.recipients = envelope.rcpt_tos
            return await super().handle_DATA(server, session, envelope)

    Path("workspace/a.txt").write_text("a")
    mail = {"to": "a@x.test", "subject": "Hi", "body": "plain", "html": "<b>é</b>"}
    with closing(Receiver()) as server:
        use.set(smtp_url=server.url, max_payload_bytes=9, max_results_bytes=9)
        server.start()
        files = ["a.txt", File(b"\0\1", "b.bin")]
        sent = use("send_email", **mail, cc=["b@x.test"], reply_to="c@x.test", attachments=files)
        for bad in (
            {"cc": "b@x.test\nBcc: d@x.test"},
            {"reply_to": "c"},
            {"attachments": files * 4},
        ):
            with pytest.raises(PermanentError) as caught:
                use("send_email", **mail, **bad)
            assert caught.value.had_no_effect
    [message] = server.messages
    assert sent["to"] == server.recipients == ["a@x.test", "b@x.test"]
    assert (message["Cc"], message["Reply-To"]) == ("b@x.test", "c@x.test")
    bodies = [message.get_body((kind,)).get_content().strip() for kind in ("plain", "html")]
    assert bodies == ["plain", "<b>é</b>"]
    attached = {one.get_filename(): one.get_content() for one in message.iter_attachments()}
    assert attached == {"a.txt": "a", "b.bin": b"\0\1"}
