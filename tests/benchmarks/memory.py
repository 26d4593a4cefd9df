"""Redis's memory after 2,000 and after 20,000 ten-step runs have ended and been archived."""

import time

from tests.support import chain, until


def finish(site, count):
    for _ in range(count // 1000):
        states = site.client.wait_all(site.client.start_many("chain", range(1000)), timeout=300)
        assert [state.output for state in states] == [n + 10 for n in range(1000)]
    until(lambda: not any(site.stores.todos.newest_first()), "the archive")
    time.sleep(5)  # Redis frees unlinked keys and shrinks its buffers in the background.
    return site.stores.server.redis.info("memory")["used_memory"] / 2**20


def measure(site):
    site.client.add(chain(10))
    site.workers(2)
    early, late = finish(site, 2000), finish(site, 18_000)
    figures = f"{early:.1f} MiB after 2,000 runs, {late:.1f} MiB after 20,000"
    yield f"{figures} (target: at most 1.2 times)", late <= 1.2 * early
