"""Large values are kept out of scripts, and come back whole on every path."""

import json

import pytest

from runner import UnreachableError
from runner.runs.archiving import archive_batch
from runner.state import claims
from runner.state.claimed import Outcome
from runner.state.large_values import LARGE, by_reference
from tests.support import flow, step, until
from tests.support.lossy_redis import LossyRedis

TEXT = "".join(map(str, range(200_000)))


def kept_values(site):
    """Those that are not about to expire."""
    redis = site.stores.server.redis
    return [key for key in redis.keys("*:value:*") if redis.ttl(key) == -1]


def longest_field(site, run):
    server = site.stores.server
    return max(map(len, server.redis.hvals(server.run_key("run", run.id))))


@pytest.mark.slow
def test_they_pass_through_items_children_a_restore_and_the_archive(site):
    redis = LossyRedis(site)
    site.worker()
    site.client.add(flow(step("a", "echo", {"value": "{{ input.text }}"}), name="kid"))
    steps = [
        {"id": "sub", "workflow": "kid", "args": {"text": "{{ input }}"}},
        step("each", "echo", {"value": "{{ item }}"}, forEach="{{ [sub, input] }}"),
        {"id": "ok", "approval": "Go?"},
        {"id": "end", "value": "{{ each }}"},
    ]
    run = site.start(flow(*steps), TEXT)
    until(site.client.approvals)
    assert longest_field(site, run) <= LARGE
    site.stores.checkpointer.save_all()
    redis.come_back()
    assert run.decide("ok", True).wait(60).output == [TEXT, TEXT] == run.summary().output

    until(lambda: archive_batch(site.stores, 0) == 0 and not site.stores.todos.header(run.id))
    assert kept_values(site) == []
    run.retry(from_step="ok")
    until(site.client.approvals)
    assert longest_field(site, run) <= LARGE and len(kept_values(site)) == 7
    assert run.decide("ok", True).wait(60).output == [TEXT, TEXT]


def test_one_that_is_replaced_is_let_go(site):
    site.start(flow(step("a", "echo", repeat="{{ false }}")))
    for token in ("w:1", "w:2", "w:3"):
        claim = site.stores.claims.claim("default", token).claim
        ended = Outcome("done", json.dumps(TEXT), round="last", due_in=0)
        site.stores.claims.commit(claim, ended, "default", None)
    assert len(kept_values(site)) == 1


def test_one_that_lost_a_piece_on_its_way_in_is_not_committed(site, monkeypatch):
    def with_a_loss(server, text):
        reference = by_reference(server, text)
        server.redis.hdel(server.key("value", reference[1:]), "0")
        return reference

    run = site.start(flow(step("a", "echo")))
    claim = site.stores.claims.claim("default", "w:1").claim
    done = Outcome("done", json.dumps(TEXT))
    with monkeypatch.context() as patch, pytest.raises(UnreachableError, match="just lost data"):
        patch.setattr(claims, "by_reference", with_a_loss)
        site.stores.claims.commit(claim, done, "default", None)
    assert site.stores.claims.commit(claim, done, "default", None)[0]
    assert run.state().output == TEXT
