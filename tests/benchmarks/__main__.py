"""Run the named benchmarks, or all of them. Each gets a new folder and its own Redis."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.support.site import TOOLS as LEDGER_TOOLS
from tests.support.site import Site

PLAIN_TOOLS = Path(__file__).with_name("tools.py")
BENCHMARKS = (
    *("side_by_side", "latency", "long_run", "backlog", "recovery", "idling", "startup"),
    *("costs", "scaling", "fanout", "schedules", "web"),
    *("clean_ups", "script_times", "checkpoints", "fairness", "events"),
    *("search", "audit", "large_data", "workflow_tests", "chart"),
    *("against_release", "many_waits", "slow_parts", "soak"),
)
WITH_LEDGER = ("recovery", "schedules")

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")

missed = False
for name in sys.argv[1:] or BENCHMARKS:
    benchmark = import_module(f"tests.benchmarks.{name}")
    tools = LEDGER_TOOLS if name in WITH_LEDGER else PLAIN_TOOLS
    with tempfile.TemporaryDirectory() as folder, Site(folder, tools) as site:
        site.own_redis()
        for figures, met in benchmark.measure(site):
            verdict = {True: ": met", False: ": MISSED", None: ""}[met]
            print(f"{name}: {figures}{verdict}", flush=True)
            missed |= met is False
sys.exit(missed)
