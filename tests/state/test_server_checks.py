"""Servers and users that Briefrun cannot work with are refused at the start."""

import re

import pytest

from runner import InputError
from runner.common.settings import Settings
from runner.state.server import FORMAT, Server
from tests.support import chain, flow, step, until
from tests.support.failover import Proxy
from tests.support.manual import examples
from tests.support.web import Web


def become_user(site, server, rules):
    server.redis.execute_command("ACL", "SETUSER", "briefrun", "reset", "on", ">hunter2", *rules)
    site.set(redis_url=server.url.replace("//", "//briefrun:hunter2@"))


@pytest.mark.parametrize(
    ("rules", "missing"),
    [
        ("~briefrun:* resetchannels +@all", "&briefrun:*"),
        ("~other:* resetchannels &briefrun:* +@all", "~briefrun:*"),
        ("~other:* resetchannels +@all", "~briefrun:* &briefrun:*"),
        ("~* &* +@all -@scripting", "+eval +evalsha"),
        ("~* &* +@all -publish", "+publish"),
        ("~* &* +@all -psubscribe", "+psubscribe"),
    ],
)
def test_a_user_is_told_which_rules_to_add(site, rules, missing):
    server = site.own_redis()
    become_user(site, server, rules.split())
    with pytest.raises(InputError, match=f"add `{re.escape(missing)}` to its ACL") as refusal:
        site.client.workers()
    assert "hunter2" not in str(refusal.value)
    become_user(site, server, [*rules.split(), *missing.split()])
    assert site.client.workers() == []


def test_a_worker_and_doctor_refuse_a_user_with_no_channels(site):
    become_user(site, site.own_redis(), ["~briefrun:*", "resetchannels", "+@all"])
    said = site.cli("worker", status=2).stderr
    assert "&briefrun:*" in said and "Traceback" not in said
    assert "&briefrun:*" in next(c.detail for c in site.client.doctor() if c.name == "redis")


@pytest.mark.slow
def test_the_least_rules_of_the_manual_are_enough(site):
    [command] = [text for text in examples("docs/topics/redis.md", "text") if "SETUSER" in text]
    server = site.own_redis()
    become_user(site, server, command.partition(">PASSWORD")[2].split())
    site.set(archive_after=0)
    site.worker()
    gated = site.start(flow(step("a", "gate", {"name": "g"})), key="once")
    site.began("a")
    with Web(site) as web, web.stream("GET", f"/api/runs/{gated.id}/events") as events:
        lines = events.iter_lines()
        until(server.redis.pubsub_numpat, "the web server to subscribe")
        gated.cancel()
        assert any("cancelled" in line for line in lines)
    site.open("g")
    assert site.start(chain(2), 0).wait(60).output == 2
    until(lambda: not server.redis.exists(site.stores.server.key("runs")), "the archive")
    gated.retry()
    assert gated.wait(60).status == "done"
    site.client.doctor()
    denied = {entry["object"].partition("|")[0] for entry in server.redis.acl_log()}
    assert denied <= {"config", "client"}  # Doctor and redis-py do without them.


def test_a_server_that_refuses_scripts_without_keys_is_refused_by_name(site):
    server = site.own_redis()
    refusal = b"ERR Lua scripts without any input keys are not supported."

    def refuse(request):
        if not re.search(rb"\r\nEVAL(SHA)?\r\n\$\d+\r\n[^\r]*\r\n\$1\r\n0\r\n", request):
            return None
        commands = re.findall(rb"\*\d+\r\n\$\d+\r\n(\w+)", request)
        return b"".join(b"-%s\r\n" % refusal if b"EVAL" in one else b"$-1\r\n" for one in commands)

    proxy = Proxy(server.port)
    proxy.answer = refuse
    site.set(redis_url=f"redis://127.0.0.1:{proxy.port}")
    try:
        with pytest.raises(
            InputError, match="scripts that name no keys, as ElastiCache Serverless"
        ):
            site.client.workers()
    finally:
        proxy.close()


def test_a_full_server_is_given_its_format(site):
    own = site.own_redis("--maxmemory", "1")
    assert own.redis.get(site.stores.server.format_key) == str(FORMAT)


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-random", "volatile-lru"])
def test_a_server_that_may_evict_runs_is_refused(site, policy):
    own = site.own_redis("--maxmemory-policy", policy)
    Server(Settings.load()).close()  # With no limit, it evicts nothing.
    own.redis.config_set("maxmemory", "1gb")
    if policy.startswith("volatile"):
        Server(Settings.load()).close()
    else:
        with pytest.raises(InputError, match="set its `maxmemory-policy` to `noeviction`"):
            Server(Settings.load())


def test_a_pattern_hears_only_its_own_channels(stores):
    server = stores.server
    with server.subscription("live", "*") as channel:
        for kind in ("run", "worker", "live"):
            server.redis.publish(server.key(kind, "1"), kind)
        assert channel.next(10).text == "live"
