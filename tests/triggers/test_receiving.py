"""Receiving webhooks, without the web server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import pytest

from runner import InputError, NotFoundError, UnreachableError
from runner.common.errors import RateError, SignatureError, TooLargeError
from runner.triggers.webhook_bodies import read_body
from tests.support.lossy_redis import LossyRedis
from tests.support.triggering import SECRET, Firing, signed

FORM = "application/x-www-form-urlencoded"


def add(firing, scheme="standard", **options):
    action = {} if "send" in options else {"workflow": "job"}
    firing.triggers.add("hook", **{"webhook": scheme, "secret": "HOOK", **action, **options})
    return lambda *given, **more: firing.triggers.receive("hook", *signed(scheme, *given, **more))


@pytest.mark.parametrize(
    ("scheme", "again"),
    [
        ("standard", {"body": {"id": "a"}, "at": -60}),
        ("github", {"body": {"id": "a"}, "id": "another delivery header"}),
        ("stripe", {"body": {"id": "a", "pending_webhooks": 2}, "at": -60}),
    ],
)
def test_a_redelivery_starts_no_second_run(firing, scheme, again):
    post = add(firing, scheme)
    first = post({"id": "a"})
    repeat = post(**again | {"at": time.time() + again.get("at", 0)})
    assert (first.is_repeat, repeat.is_repeat, repeat.delivery) == (False, True, first.delivery)
    assert not post({"id": "b"}, id="msg_2").is_repeat
    assert firing.inputs() == [{"id": "a"}, {"id": "b"}]
    assert [one.repeats for one in firing.triggers.deliveries()] == [0, 1]


def test_copies_that_come_at_once_send_one_event_with_no_worker(firing_in_each_database):
    firing = firing_in_each_database
    post = add(firing, send="carrier.{{ data.type }}", key="{{ data.order }}")
    with ThreadPoolExecutor(6) as pool:
        receipts = list(pool.map(post, [{"type": "shipped", "order": 7}] * 6))
    assert sorted(one.is_repeat for one in receipts) == [False] + [True] * 5
    [event] = firing.client.inbox()
    assert (event.event, event.key, event.data["order"]) == ("carrier.shipped", "7", 7)
    post({"type": "shipped", "order": None}, id="2")
    post({"type": "not a name", "order": 1}, id="3")
    assert firing.outcomes() == ["sent", "bad_mapping", "bad_mapping"]


def test_a_replay_is_known_after_pruning_and_after_the_trigger_was_added_anew(
    firing_in_each_database,
):
    firing = firing_in_each_database
    post = add(firing, "github")
    post({"a": 1})
    firing.triggers.add("timed", "job", webhook="stripe", secret="HOOK")
    firing.triggers.receive("timed", *signed("stripe", {"id": "evt"}))
    firing.settle(1000 * 86400)
    firing.dispatcher.prune()
    firing.triggers.remove("hook")
    assert dict(add(firing, "github")({"a": 1})) == {"delivery": None, "is_repeat": True}
    with firing.site.stores.triggers.reading() as tables:
        assert not tables.knows_webhook("timed", "evt")


@pytest.mark.slow
def test_only_new_signed_webhooks_are_stored_and_use_up_the_rate(shared_site, database_url, caplog):
    limits = {"max_webhooks_per_minute": 2, "max_webhook_bytes": 10}
    shared_site.set(secret_hook=SECRET, database_url=database_url, **limits)
    post = add(firing := Firing(shared_site))
    post(1, id="1")
    for number in range(5):
        with pytest.raises(SignatureError):
            post(number, id=f"forged {number}", secret="whsec_b3RoZXI=")
        assert post(1, id="1").is_repeat
    assert caplog.text.count("has refused a request") == 1
    with pytest.raises(TooLargeError, match="BRIEFRUN_MAX_WEBHOOK_BYTES"):
        post("x" * 9, id="large")
    post(2, id="2")
    with pytest.raises(RateError, match="takes 2 a minute") as refusal:
        post(3, id="3")
    assert 0 < int(refusal.value.headers["retry-after"]) <= 30
    assert post(2, id="2").is_repeat
    with shared_site.stores.triggers.editing() as tables:
        tables.get("hook").rate_used_until -= 30_000
    assert not post(3, id="3").is_repeat
    assert firing.inputs() == [1, 2, 3]


def test_a_missing_secret_is_named_and_one_of_several_is_enough(firing, caplog):
    post = add(firing, secret=["NEW", "OLD"])
    for _ in range(2):
        with pytest.raises(UnreachableError, match="BRIEFRUN_SECRET_NEW is not set"):
            post(1)
    assert caplog.text.count("BRIEFRUN_SECRET_NEW") == 1
    Path(".env").write_text("BRIEFRUN_SECRET_NEW=not base64!\n")
    with pytest.raises(UnreachableError, match="BRIEFRUN_SECRET_NEW must be base64"):
        post(1)
    Path(".env").write_text(f"BRIEFRUN_SECRET_OLD={SECRET}\n")
    assert post(1).delivery == 1
    firing.triggers.add("other", "job", event="e")
    for name in ("other", "hooc", "\0"):
        with pytest.raises(NotFoundError, match=r"^there is no webhook at this address$"):
            firing.triggers.receive(name, *signed("standard", 1))


def test_neither_the_secret_nor_an_unread_header_is_stored(firing):
    kind = "{{ headers['X-GitHub-Event'] }}"
    add(firing, "github", input=[kind, "{{ data.echo }}", "{{ data.echo | length }}"])
    headers, body = signed("github", {"echo": SECRET})
    more = {"x-github-event": "push", "Authorization": "Bearer of-a-proxy"}
    firing.triggers.receive("hook", headers | more, body)
    assert firing.inputs() == [["push", "***", len(SECRET)]]
    assert firing.triggers.get("hook").last.data == {"echo": "***"}
    stored = b"".join(file.read_bytes() for file in Path(".briefrun").glob("briefrun.db*"))
    assert b"push" in stored
    assert SECRET.encode() not in stored and b"of-a-proxy" not in stored


def test_a_webhook_is_stored_while_redis_is_down_and_starts_its_run_afterwards(site):
    redis = LossyRedis(site)
    site.set(secret_hook=SECRET)
    post = add(firing := Firing(site))
    redis.kill()
    assert post("kept").delivery == 1
    redis.come_back()
    assert firing.inputs() == ["kept"]


def test_a_signed_body_that_cannot_be_stored_is_refused_and_can_come_again(firing):
    post = add(firing)
    for body in (b"{", b"[NaN]", b"[" * 100 + b"]" * 100, b"[" * 200_000, b"\xff", b"9" * 5000):
        with pytest.raises(InputError, match="the body"):
            post(body)
    assert not post([]).is_repeat


@pytest.mark.parametrize(
    ("body", "kind", "scheme", "data"),
    [
        ('\ufeff{"a": "é"}', "application/vnd.api+json; charset=UTF-8", "standard", {"a": "é"}),
        ('{"a": 1}', FORM, "standard", {"a": 1}),
        ("[1]", "", "standard", [1]),
        ("a=1&b=%C3%A9+x&a=2&c=", FORM, "standard", {"a": ["1", "2"], "b": "é x", "c": ""}),
        ("b=%E9", f"{FORM}; charset=iso-8859-1", "standard", {"b": "é"}),
        (urlencode({"payload": json.dumps({"a": 1})}), FORM, "github", {"a": 1}),
        ("[info] Hello", "text/plain", "github", "[info] Hello"),
        ("", "application/json", "stripe", None),
    ],
)
def test_bodies(body, kind, scheme, data):
    assert read_body(body.encode(), kind, scheme) == data
