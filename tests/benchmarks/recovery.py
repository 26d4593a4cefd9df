"""From the loss of a worker in mid-step until that step begins on another, on default settings."""

import signal
import statistics
import time

from tests.support import flow, step


def seconds_to_go_on(site, loss):
    name = f"s{time.monotonic_ns()}"
    workers = site.workers(2)
    time.sleep(3)  # Workers that have been up for a while, as they would be.
    run = site.start(flow(step(name, "gate", {"name": name})))
    [victim] = [worker for worker in workers if worker.state.pid == site.began(name)["pid"]]
    lost_at = time.time()
    victim.signal(loss)
    resumed_at = site.began(name, 2)["at"]
    site.open(name)
    assert run.wait(60).status == "done"
    victim.kill() if loss == signal.SIGSTOP else victim.process.wait()
    for worker in workers:
        worker.stop()
    return resumed_at - lost_at


def measure(site):
    for label, loss, rounds, target in [
        ("kill -9", signal.SIGKILL, 7, 2.5),
        ("freeze", signal.SIGSTOP, 3, 20),
    ]:
        times = [seconds_to_go_on(site, loss) for _ in range(rounds)]
        figures = f"median {statistics.median(times):.1f} s, worst {max(times):.1f} s of {rounds}"
        yield f"{label}: {figures} (target {target} s)", max(times) <= target
