"""The addresses of Redis, and the pools that are made from them."""

import pytest
import redis

from runner import InputError
from runner.common.settings import Settings
from runner.state.connections import make_pool, read_address
from runner.state.embedded import EmbeddedServer
from tests.support.failover import SentinelGroup


def test_a_sentinel_address_has_hosts_a_service_and_two_logins(site):
    site.set(
        redis_url="redis+sentinel://me:p%40ss@one,two:7,[::1]:8/main.eu/3"
        "?sentinel_username=watcher&sentinel_password=s%26cret&client_name=here"
    )
    address = read_address(Settings.load())
    assert address.sentinels == (("one", 26379), ("two", 7), ("::1", 8))
    assert address.service == "main.eu"
    assert address.options == {"username": "me", "password": "p@ss", "db": 3, "client_name": "here"}
    assert address.sentinel_login == {"username": "watcher", "password": "s&cret"}
    assert address.shown == "redis+sentinel://me:***@one,two:7,[::1]:8/main.eu/3"
    assert "p@ss" not in repr(address) and "cret" not in repr(address)


@pytest.mark.parametrize(
    "url",
    [
        "redis+sentinel://:hunter2@host:26379",
        "redis+sentinel://:hunter2@/main",
        "redis+sentinel://:hunter2@one,,two/main",
        "redis+sentinel://:hunter2@host:70000/main",
        "redis+sentinel://:hunter2@host:port/main",
        "redis+sentinel://:hunter2@host/main/first",
        "redis+sentinel://:hunter2/hunter2@host/main",
        "redis+sentinel://me:12/hunter2@host",
        "redis+sentinel://:hunter2#@host/main",
        "redis+sentinel://host/main?sentinel_pasword=hunter2",
        "redis+sentinel://host/main?sentinel_password=a&hunter2=b",
        "redis+sentinel://host/main?sentinel_password=a#hunter2",
        "redis+sentinel://:hunter2@host/main?ssl_ca_certs=/ca.pem",
        "sentinel://:hunter2@host:26379/main",
        "redis://host?sentinel_password=hunter2",
        "redis://:hunter2@one:1,two:2/0",
        "redis://:hunter2@host/main",
    ],
)
def test_a_bad_address_is_refused_with_a_good_one_and_without_its_password(site, url):
    site.set(redis_url=url)
    with pytest.raises(InputError, match=r"BRIEFRUN_REDIS_URL.*redis\+sentinel://") as refusal:
        read_address(Settings.load())
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("kind", ["embedded", "single", "sentinel"])
def test_a_function_can_check_every_new_connection(site, request, kind):
    embedded, checked = None, []
    if kind == "embedded":
        embedded = EmbeddedServer(Settings.load().make_home())
        request.addfinalizer(embedded.close)
    elif kind == "single":
        site.own_redis(password="p4ss")
    else:
        site.set(redis_url=SentinelGroup(site.folder, replicas=0).url)

    def check(connection):
        connection.on_connect()
        connection.send_command("INCR", "connections")
        checked.append(connection.read_response())

    pool = make_pool(read_address(Settings.load()), embedded, redis_connect_func=check)
    with redis.Redis.from_pool(pool) as client:
        assert [client.get("connections"), client.get("connections")] == [b"1", b"1"]
        pool.disconnect()
        assert client.get("connections") == b"2"
    assert checked == [1, 2]
