"""Workers apart from the client and from each other."""

import os
import subprocess

import pytest

from tests.support import flow, step, until
from tests.support.servers import RedisServer
from tests.support.site import BIN

pytestmark = pytest.mark.slow


def test_a_client_with_no_tools_uses_those_that_workers_advertise(site, database_url):
    site.own_redis()
    site.set(database_url=database_url)
    (site.folder / "tools.py").rename("theirs.py")
    elsewhere = {"BRIEFRUN_TOOLS": "theirs.py", "BRIEFRUN_HOME": "unused"}
    general = site.worker(env=elsewhere)
    assert "echo" in [spec.name for spec in site.client.tools()]

    run = site.start(flow(step("here", "echo"), step("there", "echo", queue="gpu")))
    until(lambda: run.state().steps[0].status == "done")
    assert 'no live worker serves the queue "gpu"' in site.cli("status", run.id).stderr
    special = site.worker("--queues", "gpu,other", "--concurrency", 3, env=elsewhere)
    assert run.wait(60).status == "done"
    assert [entry["pid"] for entry in site.ledger()] == [general.state.pid, special.state.pid]

    [listed] = [one for one in site.json("workers") if one["id"] == special.state.id]
    assert (listed["queues"], listed["slots"], listed["busy"]) == (["gpu", "other"], 3, 0)
    assert "echo" in listed["tools"]
    assert not (site.folder / "unused").exists() and not (site.folder / ".briefrun").exists()


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


@pytest.fixture
def hosts():
    """Network namespaces of the test's own: a hub for Redis, and two machines linked to it."""
    hub, *machines = names = [f"briefrun-{os.getpid()}-{name}" for name in ("hub", "a", "b")]
    try:
        try:
            for name in names:
                ip("netns", "add", name)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("needs iproute2 and the right to make network namespaces")
        for n, machine in enumerate(machines):
            ip("-n", hub, "link", "add", f"to{n}", "type", "veth", "peer", "eth0", "netns", machine)
            for host, link, last in [(hub, f"to{n}", 1), (machine, "eth0", 2)]:
                ip("-n", host, "address", "add", f"10.77.{n}.{last}/24", "dev", link)
                ip("-n", host, "link", "set", link, "up")
        yield hub, machines
    finally:
        for name in names:
            subprocess.run(["sh", "-c", 'ip netns delete "$0"', name], capture_output=True)


def test_a_worker_that_is_cut_off_loses_its_step_and_serves_again_once_linked(hosts, site):
    hub, machines = hosts
    server = RedisServer(site.folder / "redis", namespace=hub)
    site.set(redis_url=server.url, lease=2)

    def worker(n):
        command = ("/usr/bin/env", "ip", "netns", "exec", machines[n], BIN / "briefrun", "worker")
        address = {"BRIEFRUN_REDIS_URL": f"redis://10.77.{n}.1:{server.port}"}
        return site.worker(command=command, env=address)

    cut_off = worker(0)
    run = site.start(flow(step("a", "gate", {"name": "g"}), step("b", "echo")))
    site.began("a")
    linked = worker(1)
    ip("-n", hub, "link", "set", "to0", "down")
    assert site.began("a", 2)["pid"] == linked.state.pid
    site.open("g")
    assert run.wait(60).status == "done"

    ip("-n", hub, "link", "set", "to0", "up")
    cut_off.said("no longer ours")
    assert (run.state().steps[0].output, site.calls()) == (2, ["a", "a", "b"])
    assert linked.stop() == 0
    site.start(flow(step("c", "echo")))
    assert site.began("c")["pid"] == cut_off.state.pid
