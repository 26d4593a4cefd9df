"""Clients that find the primary through Sentinel."""

import os
import signal
import subprocess

import pytest

from runner import InputError, UnreachableError
from runner.common.settings import Settings
from runner.state.server import Server
from tests.support import chain, until
from tests.support.failover import Certificate, SentinelGroup


@pytest.fixture
def group(site):
    with SentinelGroup(site.folder) as group:
        site.set(redis_url=group.url)
        yield group


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_the_first_sentinel_may_be_down(site, group, fault):
    group.sentinels[0].process.send_signal(fault)
    site.stores.server.send("SET", "found", "yes")
    assert group.primary.redis.get("found") == "yes"


def test_open_connections_work_while_every_sentinel_is_down(site, group):
    server = site.stores.server
    for sentinel in group.sentinels:
        sentinel.kill()
    server.redis.connection_pool.sentinel_manager.ask_again_at = 0
    assert server.send("INCR", "count") == 1
    with pytest.raises(UnreachableError, match="no sentinel names a primary") as refusal:
        Server(Settings.load())
    assert all(f"127.0.0.1:{one.port}: " in str(refusal.value) for one in group.sentinels)


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("/briefrun/", "/other/", 'no service is named "other"'),
        ("swordfish", "swordfish2", "check the address's option sentinel_password"),
        ("?sentinel_password=swordfish", "", "check the address's option sentinel_password"),
        ("hunter2", "hunter22", "invalid username-password"),
        (":hunter2@", "", "Authentication required"),
    ],
)
def test_a_wrong_name_or_password_is_told_without_any_password(site, group, right, wrong, words):
    site.set(redis_url=group.url.replace(right, wrong))
    with pytest.raises(UnreachableError, match=words) as refusal:
        site.client.workers()
    assert "hunter2" not in str(refusal.value) and "swordfish" not in str(refusal.value)


def test_a_sentinel_that_is_given_as_the_server_is_refused_by_name(site, group):
    site.set(redis_url=f"redis://:swordfish@127.0.0.1:{group.sentinels[0].port}")
    with pytest.raises(InputError, match=r"is a sentinel.*redis\+sentinel://"):
        site.client.workers()


@pytest.mark.slow
def test_a_call_made_during_a_failover_waits_for_the_new_primary(site, group, monkeypatch):
    monkeypatch.setattr("runner.state.failover.PATIENCE", 120)
    server = site.stores.server
    group.await_ready()
    (old := group.primary).kill()
    assert server.redis.incr("count") == 1
    until(lambda: group.primary is not old, "the promotion")
    assert group.primary.redis.get("count") == "1"


@pytest.mark.slow
def test_a_replaced_primary_is_left_though_it_still_takes_writes(site, group):
    server, old = site.stores.server, group.primary
    group.await_ready()
    # The sentinels demote a server in a transaction, so this one stays a primary.
    old.redis.execute_command("ACL", "SETUSER", "default", "-exec")
    group.fail_over("demote")
    until(lambda: server.send("INCR", "count") and group.primary.redis.get("count"), "the move")
    assert old.redis.info("replication")["role"] == "master"


@pytest.mark.slow
def test_tls_reaches_the_sentinels_the_store_and_celery(site):
    try:
        certificate = Certificate(site.folder)
        subprocess.run(["redis-cli", "--tls", "--version"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        if os.environ.get("TEST_REQUIRE_SERVERS"):
            raise
        pytest.skip("needs openssl, and a Redis that has TLS")
    with SentinelGroup(site.folder, certificate=certificate) as group:
        site.set(redis_url=group.url.partition("&ssl_ca_certs")[0])
        with pytest.raises(UnreachableError, match="CERTIFICATE_VERIFY_FAILED"):
            Server(Settings.load())
        site.set(redis_url=group.url.replace("/0?", "/3?"))
        site.worker()
        assert site.start(chain(1), 0).wait(60).output == 1
        assert [*group.primary.redis.info("keyspace")] == ["db3"]
