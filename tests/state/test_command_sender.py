"""The quick ways to Redis keep every reply with its command."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from runner.common.errors import UnreachableError
from runner.state.command_sender import CommandSender


@pytest.fixture
def sender(stores):
    return CommandSender(stores.server.redis.connection_pool)


def test_each_thread_gets_its_own_reply_or_refusal(sender):
    def ask(number):
        if number % 7 == 0:
            with pytest.raises(redis.ResponseError, match=f"no {number}$"):
                sender.send(
                    ("EVAL", "return redis.error_reply('no ' .. ARGV[1])", "0", str(number))
                )
        else:
            text = f"é{number}" * (65536 if number % 500 == 1 else 1)
            assert sender.send(("ECHO", text)) == text

    with ThreadPoolExecutor(32) as threads:
        list(threads.map(ask, range(2000)))


def test_a_kept_connection_outlives_a_restart_and_tells_of_an_outage(site):
    own = site.own_redis()
    server = site.stores.server
    server.send("SET", "kept", "1")
    own.restart()
    assert server.send("GET", "kept") == "1"
    own.kill()
    with pytest.raises(UnreachableError):
        server.call("expire_waits")
    own.start()
    assert server.call("expire_waits").answer == {"more": False}


def test_one_broken_connection_casts_doubt_on_all_that_are_kept(sender, monkeypatch):
    def time_out():
        raise redis.TimeoutError

    kept = [sender._take() for _ in range(3)]
    sender._spare.extend((connection, 0) for connection in kept)
    with monkeypatch.context() as patch, pytest.raises(redis.TimeoutError):
        patch.setattr(kept[-1], "read_response", time_out)
        sender.send(("PING",))
    assert not any(connection.is_connected for connection in kept)
    assert sender.send(("ECHO", "after")) == "after"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_takes_a_connection_of_its_own(sender):
    ours = sender.send(("CLIENT", "ID"))
    if (child := os.fork()) == 0:
        try:
            os._exit(sender.send(("CLIENT", "ID")) == ours)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert sender.send(("CLIENT", "ID")) == ours


def test_a_subscription_leaves_no_unread_message_to_the_next_user_of_its_connection(stores):
    server = stores.server
    for name in ("news", "*"):
        with server.subscription("test", name) as channel:
            for text in "abc":
                server.redis.publish(server.key("test", "news"), text)
            assert channel.next(10) == (server.key("test", "news"), "a")
        assert server.redis.publish(server.key("test", "news"), "d") == 0
