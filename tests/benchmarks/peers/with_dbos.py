"""DBOS on PostgreSQL: started directly in the caller, or through a queue."""

import os
import threading

from dbos import DBOS, DBOSClient
from process import OPTIONS, ROLE, add_one, answer_with, say_ready

POLL = 0.01  # Its default is a second.
step = DBOS.step()(add_one)


@DBOS.workflow(name="chain")
def chain(n, steps, seconds):
    for _ in range(steps):
        n = step(n, seconds)
    return n


def launch():
    DBOS(
        config={
            "name": "bench",
            "system_database_url": OPTIONS.url,
            "application_version": "1",
            "executor_id": f"process-{os.getpid()}",
            "sys_db_pool_size": 20,
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )
    DBOS.launch()


def directly(inputs, *rest):
    return [run.get_result() for run in [DBOS.start_workflow(chain, n, *rest) for n in inputs]]


def by_queue(inputs, *rest):
    where = {"queue_name": "bench", "workflow_name": "chain", "app_version": "1"}
    runs = [client.enqueue(dict(where), n, *rest) for n in inputs]
    return [run.get_result(polling_interval_sec=POLL) for run in runs]


if ROLE == "worker":
    launch()
    DBOS.register_queue("bench", polling_interval_sec=POLL, worker_concurrency=OPTIONS.concurrency)
    say_ready()
    threading.Event().wait()
elif OPTIONS.workers:
    client = DBOSClient(system_database_url=OPTIONS.url)
    answer_with(by_queue)
else:
    launch()
    answer_with(directly)
