"""What a step costs Redis in a run that has had a failure, and that has a clean-up to come."""

from statistics import median

from tests.benchmarks.contenders import archived
from tests.support import flow, step

LENGTHS = 500, 4000, 10_000


def workflow(length, after):
    """A failed step, a clean-up, and steps that need nothing. The clean-up may follow them all."""
    others = [step(f"s{n}", "add_one", {"n": n}, needs=[]) for n in range(length - 2)]
    needs = ["bad", *(one["id"] for one in others if after == "all")]
    clean_up = step("tidy", "add_one", {"n": 0}, always=True, needs=needs)
    return flow(step("bad", "fail"), *others, clean_up, name=f"{after}-{length}")


def script_milliseconds_a_step(site, name, length):
    redis = site.stores.server.redis
    redis.config_resetstat()
    state = site.client.start(name).wait(600)
    assert [one.status for one in state.steps] == ["failed"] + ["done"] * (length - 1)
    archived(site)
    return redis.info("commandstats")["cmdstat_evalsha"]["usec"] / 1000 / length


def measure(site):
    site.set(archive_after=0)
    site.worker()
    for after, label in (("one", "the failed step"), ("all", "every step")):
        names = {n: site.client.add(workflow(n, after)).name for n in LENGTHS}
        rounds = [
            [script_milliseconds_a_step(site, names[n], n) for n in LENGTHS] for _ in range(3)
        ]
        costs = [*map(median, zip(*rounds, strict=True))]
        figures = ", ".join(f"{ms:.2f} ms at {n:,}" for n, ms in zip(LENGTHS, costs, strict=True))
        ratio = costs[-1] / costs[0]
        yield (
            f"after {label}: {figures} steps: {ratio:.2f} times (target: at most 1.5)",
            ratio <= 1.5,
        )
