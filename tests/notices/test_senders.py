"""One attempt to hand a notice over."""

import json
from contextlib import closing

import pytest
from standardwebhooks import Webhook

from runner.common.errors import InputError
from runner.common.settings import Settings
from runner.notices.senders import ReceiverDown, send
from runner.records.tables import NoticeRow
from tests.support.handshakes import HandshakeDropper
from tests.support.receivers import WebReceiver

NOTICE = {
    "event": "failure",
    "at": "2030-01-31T01:30:07+00:00",
    "summary": "Größe",
    "workflow": "w",
}
ROW = NoticeRow(id="n1", channel="webhook", body=json.dumps(NOTICE))


@pytest.mark.parametrize("prefix", ["whsec_", ""])
@pytest.mark.parametrize("padding", ["==", ""])
def test_a_receiver_with_the_same_secret_accepts_the_signature(empty_site, prefix, padding):
    secret = f"{prefix}MDEyMzQ1Njc4OWFiY2RlZg{padding}"
    with closing(WebReceiver()) as web:
        send(ROW, web.url, Settings.load(webhook_secret=secret))
    [(_, _, headers, body)] = web.posts
    for key in (secret, b"0123456789abcdef"):
        assert Webhook(key).verify(body, dict(headers)) == {"id": "n1", **NOTICE}


@pytest.mark.parametrize("secret", ["my-pass phrase", "whsec_", "abcde"])
def test_a_secret_that_is_not_base64_is_refused(empty_site, secret):
    with pytest.raises(InputError, match="BRIEFRUN_WEBHOOK_SECRET: must be base64"):
        Settings.load(webhook_secret=secret)


def test_a_receiver_that_drops_the_tls_handshake_counts_as_down(empty_site):
    with closing(HandshakeDropper()) as server, pytest.raises(ReceiverDown, match="EOF"):
        send(ROW, server.url, Settings.load())
