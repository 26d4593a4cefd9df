"""A plain Celery chain on Redis, with late acks and every result stored."""

import os

from celery import Celery, chain, signals
from process import OPTIONS, ROLE, add_one, answer_with, say_ready

app = Celery("bench", broker=OPTIONS.url, backend=OPTIONS.url)
app.conf.update(task_acks_late=True, worker_enable_remote_control=False)
step = app.task(name="step")(add_one)


def run_all(inputs, steps, seconds):
    def start(n):
        return chain(step.s(n, seconds), *(step.s(seconds) for _ in range(steps - 1))).apply_async()

    return [app.AsyncResult(id).get() for id in [start(n).id for n in inputs]]


if ROLE == "worker":
    signals.worker_ready.connect(lambda **_: say_ready(), weak=False)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    pool = [f"--pool={OPTIONS.pool}", f"--concurrency={OPTIONS.concurrency}"]
    app.worker_main(
        ["--quiet", "worker", "-l", "ERROR", "-n", f"{os.getpid()}@bench", *alone, *pool]
    )
else:
    answer_with(run_all)
