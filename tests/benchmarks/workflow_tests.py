"""How long a user's test of a workflow takes, and the replays in the review of a draft."""

import time
from statistics import median

from runner import Client
from runner.testing import Harness
from tests.support import chain, flow, step


def timed(work):
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def measure(site):
    steps = "".join(f"{n}. Add. `s{n} = add_one(n=s{n - 1})`\n" for n in range(1, 11))
    site.write("ten.md", f"# Ten\n## Inputs\n- s0 (integer)\n## Steps\n{steps}")

    def test():
        with Harness() as briefrun:
            briefrun.fail("add_one", times=1, step="s5")
            briefrun.replace("add_one", returns=100, step="s9")
            run = briefrun.run("ten.md", {"s0": 0})
            assert (run.output, len(run.calls)) == (101, 11)

    first, *later = (timed(test) for _ in range(51))
    figures = f"median {median(later):.0f} ms, slowest {max(later):.0f} ms, first {first:.0f} ms"
    yield f"a ten-step test with its set-up: {figures} (target: under 100)", median(later) < 100

    def each(n):
        return flow(step("a", "add_one", {"n": n}, forEach="{{ input }}"), name="each")

    cases = {
        "ten steps": (chain(10), chain(11), 0),
        "100 items": (each("{{ item }}"), each("{{ [item, 98] | min }}"), [*range(100)]),
    }
    for what, (old, new, input) in cases.items():
        with Harness() as briefrun, Client() as client:
            for _ in range(7):
                briefrun.run(old, input)
            draft = client.propose(new)
            changed = [one.changed for one in draft.review.replays.replays]
            assert set(changed) == {1}
            took = median(timed(lambda: client.review(str(draft.version))) for _ in range(3))  # noqa: B023
        yield (
            f"a review that replays {len(changed)} runs of {what}: {took:.0f} ms",
            len(changed) == 7,
        )
