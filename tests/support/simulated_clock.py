"""Firing schedules at times that a test chooses."""

from datetime import datetime

from runner.runs.preflight import Preflight
from runner.runs.tool_catalog import ToolCatalog
from runner.scheduling.scheduler import Scheduler
from runner.state.run_views import milliseconds
from tests.support import flow, step

ECHO = flow(step("say", "echo", {"value": "{{ input }}"}))


class Simulation:
    """A scheduler on a clock of its own. Its runs are real, and no worker takes them."""

    def __init__(self, site):
        self.site, self.schedules = site, site.client.schedules
        self.now = self.since = 0
        self.schedules._now = lambda: self.now
        self.scheduler = Scheduler(
            site.stores,
            Preflight(site.stores, ToolCatalog(site.stores)),
            lambda: (self.now, self.since),
        )
        self.set("2031-01-01T00:00:30")
        site.client.add(ECHO)

    def set(self, time):
        self.now = milliseconds(datetime.fromisoformat(f"{time}Z"))

    def go_to(self, time, after_downtime=False):
        self.set(time if "T" in time else f"2031-01-01T{time}")
        self.since = self.now if after_downtime else self.since
        self.settle()

    def settle(self):
        for _ in range(3):
            self.now += 250
            while self.scheduler.fire_due() == 0:
                pass

    def end_runs(self):
        for run in self.site.client.runs(status="pending", limit=None):
            self.site.client.get(run.id).skip("say", run.scheduled_for.isoformat())
        self.settle()

    def outcomes(self, name="s"):
        """Oldest first."""
        return [tick.reason or tick.outcome for tick in self.schedules.ticks(name, 5000)][::-1]
