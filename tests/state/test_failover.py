"""A failover behind one name, which leaves the connections to the old primary open."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import UnreachableError
from runner.state import failover
from runner.state.command_sender import CommandSender
from tests.support import until
from tests.support.failover import OneName

INCREMENT = ("EVAL", "return redis.call('INCR', 'count')", "0")


@pytest.fixture
def pair(site):
    with OneName(site.folder) as pair:
        site.set(redis_url=pair.url)
        yield pair


@pytest.fixture
def unchecked(monkeypatch):
    """Only a refusal tells a connection of the failover."""
    monkeypatch.setattr(failover, "ROLE_TRUSTED_FOR", math.inf)


def in_transaction(server):
    def attempt(transaction):
        count = int(transaction.get("count"))
        transaction.multi()
        transaction.set("count", count + 1)

    server.redis.transaction(attempt, "count")


WRITES = {
    "command": lambda server: server.redis.incr("count"),
    "pipeline": lambda server: server.redis.pipeline().incr("count").get("count").execute(),
    "transaction": in_transaction,
    "sent": lambda server: server.send("INCR", "count"),
    "script": lambda server: server.send(*INCREMENT),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_refused_write_is_made_once_on_the_new_primary(site, pair, unchecked, write, monkeypatch):
    refusals, is_from_replica = [], failover._is_from_replica

    def counted(error):
        if found := is_from_replica(error):
            refusals.append(error)
        return found

    monkeypatch.setattr(failover, "_is_from_replica", counted)
    server = site.stores.server
    pair.primary.redis.set("count", 0)
    pool = server.redis.connection_pool
    for connection in [pool.get_connection() for _ in range(40)]:  # More than there are tries.
        pool.release(connection)
    write(server)
    pair.fail_over()
    write(server)
    assert pair.primary.redis.get("count") == "2"
    assert len(refusals) == 1


def test_only_the_refused_commands_of_a_batch_are_sent_again(site, pair, unchecked):
    sender = CommandSender(site.stores.server.redis.connection_pool)
    sender.send(("PING",))
    pair.fail_over()
    port = ("CONFIG", "GET", "port")
    old = ["port", str(pair.replica.port)]
    assert sender.send_all([port, INCREMENT, port, INCREMENT]) == [old, 1, old, 2]


def test_a_write_waits_for_the_name_to_move(site, pair):
    server = site.stores.server
    pair.fail_over(move_name=False)

    def connections():
        return pair.replica.redis.info("stats")["total_connections_received"]

    before = connections()
    with ThreadPoolExecutor() as threads:
        write = threads.submit(server.send, *INCREMENT)
        until(lambda: connections() >= before + 3, "some tries")
        pair.move_name()
        assert write.result() == 1


@pytest.mark.slow
@pytest.mark.parametrize("way", ["command", "sent"])
def test_a_write_whose_reply_never_comes_is_not_sent_again(site, pair, way):
    site.set(redis_url=f"{pair.url}?socket_timeout=1&retry_on_timeout=true")
    sent = []

    def begin_a_reply_and_stop(request):
        if b"\nINCR" in request:
            sent.append(request)
            return b"$"
        return None

    pair.proxy.answer = begin_a_reply_and_stop
    server = site.stores.server
    with pytest.raises(UnreachableError, match="Timeout"), server.reaching():
        WRITES[way](server)
    assert len(sent) == 1


@pytest.mark.parametrize("way", ["client", "sender"])
def test_a_reader_leaves_a_demoted_primary(site, pair, way):
    server = site.stores.server
    read = server.redis.execute_command if way == "client" else server.send
    assert read("GET", "news") is None
    pair.fail_over(replicate=False)
    pair.primary.redis.set("news", "fresh")
    until(lambda: read("GET", "news") == "fresh", "a fresh read")


@pytest.mark.parametrize("name", ["news", "*"])
def test_a_subscription_to_a_demoted_primary_ends(site, pair, name):
    server = site.stores.server
    with pytest.raises(UnreachableError, match="former"), server.subscription(name) as channel:
        pair.fail_over(replicate=False)
        server.send(*INCREMENT)
        channel.next(0)
    with server.subscription(name) as channel:
        pair.primary.redis.publish(server.key("news"), "fresh")
        assert channel.next(10).text == "fresh"


def test_the_address_of_a_replica_is_refused_by_name(site, pair, monkeypatch):
    monkeypatch.setattr(failover, "PATIENCE", 0)
    site.set(redis_url=pair.replica.url)
    with pytest.raises(UnreachableError, match="it is a replica"):
        site.client.workers()
