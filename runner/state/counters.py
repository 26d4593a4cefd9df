"""Reading what `lua/shared/counters.lua` counts."""

from collections import Counter, defaultdict

from runner.state.server import Server

BOUNDS = (10, 100, 500, 1000, 5000, 30_000, 60_000, 300_000, 1_800_000, 3_600_000)
"""The histograms' buckets, in milliseconds. A field's last label is a bound, `inf` or `sum`."""


def read_counters(server: Server) -> dict[str, Counter[tuple[str, ...]]]:
    """Each counter's values, by their labels."""
    counters: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    with server.reaching():
        for field, value in server.redis.hscan_iter(server.key("counters"), count=1000):
            name, *labels = field.split(" ")
            counters[name][tuple(labels)] = int(value)
    return counters
