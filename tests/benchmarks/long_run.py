"""The time that a step takes in a run of 10,000, against one of 100."""

from statistics import median

from tests.benchmarks.contenders import archived, briefrun, timed


def measure(site):
    def step_time(steps, count):
        archived(site)
        return 1000 * median(timed(run_all, 1, steps) for _ in range(count)) / steps

    with briefrun(site) as run_all:
        step_time(100, 1), step_time(10_000, 1)  # Storing and reading the two workflows.
        rounds = [(step_time(100, 21), step_time(10_000, 1)) for _ in range(3)]
    short, long = map(median, zip(*rounds, strict=True))
    ratio = median(long / short for short, long in rounds)
    figures = f"{short:.2f} ms a step of 100, {long:.2f} ms of 10,000: {ratio:.2f} times"
    yield f"{figures} (target: at most 1.2)", ratio <= 1.2
