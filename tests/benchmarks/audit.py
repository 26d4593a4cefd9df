"""Reading the audit log after 100,000 starts. `RUNS` sets another number."""

import json
import os
import statistics
import time

from runner.state.audit_entries import new_stamp
from tests.support import flow, step

RUNS = int(os.environ.get("RUNS", 100_000))
TARGET = 0.1
FILTERS = [
    {},
    {"subject": "job"},
    {"subject": "workflow:job"},
    {"subject": f"run:{7:020x}"},
    {"who": "user-3"},
    {"who": "nobody"},
    {"action": "run"},
    {"action": "workflow.add"},
    {"subject": "job", "action": "workflow"},
    {"who": "nobody", "action": "run.start"},
]


def start(number):
    run = f"run:{number:020x}"
    row = {"who": f"user-{number % 5}", "face": "api", "action": "run.start", "subject": run}
    return new_stamp() | row | {"details": "{}", "confirmed": True}, [run, "runs:job"]


def measure(site):
    site.client.add(flow(step("a", "add_one", {"n": 1})))
    with site.stores.database.writing() as session:
        site.stores.audit.put(session, map(start, range(RUNS)))
    for filters in FILTERS:
        times = []
        for _ in range(5):
            began = time.perf_counter()
            site.client.audit(limit=50, **filters)
            times.append(time.perf_counter() - began)
        median = statistics.median(times)
        yield f"{json.dumps(filters)} among {RUNS:,}: {median * 1000:.0f} ms", median < TARGET
