"""Run the named benchmarks, or all of them. Each gets a new folder and its own Redis."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks import fanout, memory, recovery, scaling, schedules, web
from tests.support.site import TOOLS as LEDGER_TOOLS
from tests.support.site import Site

PLAIN_TOOLS = Path(__file__).with_name("tools.py")
BENCHMARKS = {
    "recovery": (recovery, LEDGER_TOOLS),
    "scaling": (scaling, PLAIN_TOOLS),
    "fanout": (fanout, PLAIN_TOOLS),
    "schedules": (schedules, LEDGER_TOOLS),
    "web": (web, PLAIN_TOOLS),
    "memory": (memory, PLAIN_TOOLS),
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")

missed = False
for name in sys.argv[1:] or BENCHMARKS:
    benchmark, tools = BENCHMARKS[name]
    with tempfile.TemporaryDirectory() as folder, Site(folder, tools) as site:
        site.own_redis()
        for figures, met in benchmark.measure(site):
            print(f"{name}: {figures}: {'met' if met else 'MISSED'}", flush=True)
            missed |= not met
sys.exit(missed)
