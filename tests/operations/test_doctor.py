import pytest

from tests.support import chain, flow, step
from tests.support.servers import free_port


def findings(site):
    return {check.name: check for check in site.client.doctor() if check.status != "ok"}


@pytest.mark.slow
def test_a_sound_installation_passes_every_check(site):
    site.client.add(chain(1))
    site.worker()
    checks = site.json("doctor")
    assert {check["status"] for check in checks} == {"ok"}
    assert {"persistence", "eviction", "migrations", "tools", "workers"} < {
        c["name"] for c in checks
    }


def test_a_server_that_can_lose_state_is_found_out(site):
    server = site.own_redis("--appendfsync", "everysec", "--maxmemory-policy", "allkeys-lru")
    found = findings(site)
    assert "appendfsync always" in found["persistence"].remedy
    assert "noeviction" in found["eviction"].remedy
    assert "briefrun migrate" in found["migrations"].remedy
    server.redis.config_set("appendonly", "no")
    assert "set `appendonly yes`" in site.cli("doctor", status=1).stdout


@pytest.mark.slow
def test_a_queue_with_no_worker_and_a_worker_without_a_tool_are_found_out(site):
    site.write("few.py", "from runner import tool\n@tool\ndef other(): ...")
    worker = site.worker("--tools", "few.py")
    site.start(flow(step("a", "echo", queue="gpu"), step("b", "echo")))
    found = findings(site)
    assert found["tools"].detail == f'job needs "echo", which {worker.state.id} lacks'
    assert "briefrun worker --queues gpu" in found["workers"].remedy


def test_one_broken_part_hides_no_other(site):
    site.set(redis_url=f"redis://127.0.0.1:{free_port()}")
    site.write("tools.py", "1/0")
    checks = {check["name"]: check["status"] for check in site.json("doctor", status=3)}
    assert (checks["redis"], checks["database"], checks["tools"]) == ("unreachable", "ok", "failed")
