"""A `forEach` over 10,000 items on three workers, one killed midway, against 1,000 undisturbed."""

import statistics
import time

from tests.support import flow, step, until

# The items read the input that holds the list, which must not make each cost as much as the list.
WORKFLOW = flow(
    step(
        "each",
        "add_one",
        {"n": "{{ item }}", "seconds": "{{ input.seconds }}"},
        forEach="{{ input.numbers }}",
        concurrency=48,
    )
)


def run_over(site, count, victim=None):
    """The milliseconds that an item took, and how many attempts were lost."""
    run = site.client.start("job", {"numbers": [*range(count)], "seconds": 0})
    if victim:

        def is_midway():
            items = site.stores.todos.todo(run.id, "each").items
            return items and items.done >= count // 2

        until(is_midway, "half of the items", timeout=600)
        victim.kill()
    state = run.wait(600)
    assert state.output == [n + 1 for n in range(count)]
    seconds = (state.finished_at - state.created_at).total_seconds()
    until(lambda: not site.stores.todos.header(run.id), "the archive")
    return 1000 * seconds / count, sum(item.crashes for item in state.steps[0].subtasks)


def measure(site, few=1000, many=10_000):
    site.client.add(WORKFLOW)
    victim, *_ = site.workers(3)
    time.sleep(3)  # Workers that have been up for a while, as they would be.
    short = statistics.median(run_over(site, few)[0] for _ in range(3))
    long, lost = run_over(site, many, victim)
    figures = (
        f"{short:.2f} ms an item of {few:,}; {long:.2f} ms of {many:,}, complete and in order "
        f"after a kill that cost {lost} attempts: {long / short:.2f} times"
    )
    yield f"{figures} (target: at most 1.5)", long <= 1.5 * short
