"""Ten-step runs with a disk whose syncs take 2 ms longer, and with Redis 1 ms away."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import servers
from tests.benchmarks.contenders import briefrun, timed
from tests.support.site import Site

RUNS = 5000
HERE = Path(__file__).parent


def milliseconds(action, times):
    def once():
        began = time.perf_counter()
        action()
        return 1000 * (time.perf_counter() - began)

    return median(once() for _ in range(times))


def figures_with(library=None, delay=None):
    """The library slows the syncs of Redis and of the workers' checkpoints."""
    with tempfile.TemporaryDirectory() as folder, Site(folder, HERE / "tools.py") as site:
        os.environ.update({"LD_PRELOAD": str(library)} if library else {})
        redis = site.own_redis()
        if delay:
            _, port = servers.start(site, "relay", redis.port, delay)
            site.set(redis_url=f"redis://127.0.0.1:{port}/0")
        send = site.stores.server.send
        read = milliseconds(lambda: send("GET", "probe"), 200)
        write = milliseconds(lambda: send("SET", "probe", "1"), 200)
        with briefrun(site) as run_all:
            timed(run_all, 8, 10)
            alone = milliseconds(lambda: timed(run_all, 1, 10), 100)
            rate = RUNS * 10 / timed(run_all, RUNS, 10)
    probes = f"a read takes {read:.2f} ms and a write {write:.2f}"
    return f"{probes}; one run {alone:.1f} ms; {rate:,.0f} steps/s"


def measure(site):
    library = site.folder / "slow_sync.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "slow_sync.c"], check=True)
    yield f"as it is: {figures_with()}", None
    yield f"slow disk: {figures_with(library)}", None
    yield f"slow network: {figures_with(delay=0.001)}", None
    yield f"both: {figures_with(library, 0.001)}", None
