"""A worker in this thread. It takes one step at a time, and skips ahead whenever none is due."""

import heapq
import itertools
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from runner.common.errors import WaitTimeoutError
from runner.common.masking import Secrets
from runner.execution.calls.call import Call, Result
from runner.execution.calls.permits import Permits
from runner.execution.calls.threads import ToolThreads
from runner.execution.executor import Executor
from runner.execution.lease import Lease
from runner.execution.worker_resources import WorkerResources
from runner.sandbox.private_stores import PrivateStores
from runner.state.claimed import Claim
from runner.state.claims import Claims
from runner.state.plan import Plan
from runner.state.run_views import milliseconds
from runner.state.snapshot import Header, Wait
from runner.tools import ToolRegistry
from runner.workflow import ToolSpec


@dataclass(frozen=True)
class Waiting:
    """A step that waits for a person or an event."""

    claim: Claim
    wait: Wait


class SimulatedWorker:
    def __init__(self, stores: PrivateStores, executor: Executor) -> None:
        self._stores, self._executor = stores, executor
        self._claims = stores.claims
        self._tokens = (f"simulated:{number}" for number in itertools.count(1))
        self._timers: list[tuple[int, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._asked: dict[tuple[str, str], Claim] = {}
        self._plan = cache(self._load_plan)

    def keep_limits_of(self, tools: Iterable[ToolSpec]) -> None:
        self._claims = Claims(self._stores.server, self._stores.settings, tools)

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        """Do something once that much simulated time has passed, and no step is due."""
        due = self._stores.server.now + math.ceil(seconds * 1000)
        heapq.heappush(self._timers, (due, next(self._order), action))

    def work(
        self, run: str, should_pause: Callable[[], bool] = bool, deadline: float = math.inf
    ) -> bool:
        """Work until a run has ended, which gives true, or until nothing more can happen.

        `should_pause` is asked whenever no step is due. `deadline` is on the monotonic clock.
        """
        server = self._stores.server
        while True:
            steps_due = self._take_due_steps(deadline)
            if self._timers and self._timers[0][0] <= server.now:
                heapq.heappop(self._timers)[2]()
                continue
            expiry = server.redis.zrange(server.key("expiries"), 0, 0, withscores=True)
            if expiry and expiry[0][1] <= server.now:
                self._stores.todos.expire_waits()
                continue
            if (header := self._stores.todos.header(run)) and header.phase == "ended":
                return True
            times = [*steps_due, *(due for _, due in expiry), *(one[0] for one in self._timers[:1])]
            if not times or should_pause():
                return False
            server.now = max(server.now, math.ceil(min(times)))

    def waiting(self) -> list[Waiting]:
        """The steps that wait for a person or an event, in the order in which they began to."""
        found = []
        for place, claim in list(self._asked.items()):
            wait = self._stores.todos.todo(*place).wait
            if wait and wait.kind in ("approval", "event"):
                found.append(Waiting(claim, wait))
            else:
                del self._asked[place]
        return found

    def _take_due_steps(self, deadline: float) -> list[float]:
        """Returns when the next step of each queue will be due."""
        server = self._stores.server
        while True:
            firsts = {
                queue: due
                for queue in sorted(server.redis.smembers(server.key("queues")))
                for _, due in server.redis.zrange(server.key("ready", queue), 0, 0, withscores=True)
            }
            if not (queues := [queue for queue, due in firsts.items() if due <= server.now]):
                return [*firsts.values()]
            for queue in queues:
                self._put_items_in_order(queue)
                claim = self._claims.claim(queue, next(self._tokens)).claim
                while claim:
                    if time.monotonic() > deadline:
                        raise WaitTimeoutError("the time for it ran out")
                    claim = self._execute(claim, queue)

    def _put_items_in_order(self, queue: str) -> None:
        """Redis sorts the items that are due together as text, which puts 10 before 2."""
        server = self._stores.server
        groups = server.redis.zrange(server.key("groups", queue), 0, -1)
        for key in (server.key("group", f"{queue} {one}") for one in groups if "items" in one):
            members = server.redis.zrange(key, 0, -1, withscores=True)
            members.sort(key=lambda member: (member[1], len(member[0]), member[0]))
            server.redis.zadd(key, {name: place for place, (name, _) in enumerate(members)})

    def _execute(self, claim: Claim, queue: str) -> Claim | None:
        """Returns the next claim."""
        lease = Lease(self._claims, claim.token, time.time())
        try:
            outcome = self._executor.execute(claim, self._plan(claim.plan), lease)
        finally:
            self._stores.server.now += 1  # So that what happens later has a later time.
            if claim.has_permit:
                self._claims.release_permit(claim.token)
        assert outcome  # Nothing else runs meanwhile, so nothing can have taken the step away.
        if outcome.kind == "waiting" and outcome.reason in ("approval", "event"):
            self._asked[claim.run, claim.step] = claim
        token = None if outcome.items else next(self._tokens)
        return self._claims.commit(claim, outcome, queue, token)[1].claim

    def _load_plan(self, id: str) -> Plan:
        workflow = self._claims.workflow(id)
        assert workflow  # No run is ever evicted here.
        return Plan(workflow)


class Lineage:
    """Names the steps of child runs as seen from the top, such as `each.3.pay` or `ship.label`."""

    def __init__(self, stores: PrivateStores) -> None:
        self._stores = stores
        self.header = cache(self._header)
        """A run's header as it was first seen, for the fields that never change."""

    def path(self, run: str, step: str) -> str:
        header = self.header(run)
        if header.parent and header.parent_step:
            return self.path(header.parent, f"{header.parent_step}.{step}")
        return step

    def top(self, run: str) -> str:
        parent = self.header(run).parent
        return self.top(parent) if parent else run

    def _header(self, run: str) -> Header:
        header = self._stores.todos.header(run)
        assert header
        return header


def scheduled_for(when: datetime) -> dict[str, object]:
    """The header fields that give a run this time, without putting off its start."""
    return {"scheduledFor": when.isoformat(), "time": milliseconds(when)}


def without_indexes(path: str) -> str:
    """`each.3.pay` gives `each.pay`."""
    return ".".join(part for part in path.split(".") if not part.isdecimal())


def simulated_resources(
    stores: PrivateStores, tools: ToolRegistry, secrets: Secrets
) -> WorkerResources:
    """What an executor needs, with no model, and with no child processes for isolated tools."""
    resources: Any = WorkerResources(tools, stores, _NoPermits(stores.claims), secrets, False)
    resources.model, resources.why_no_model = None, "none is ever called here"
    resources.threads = _threads()
    resources.processes = _InThreads()
    return resources  # type: ignore[no-any-return]


class _NoPermits(Permits):
    """The worker gives a permit back itself. A tool's thread would do so a moment too late."""

    def use(self, claim: Claim) -> Callable[[], None]:
        return lambda: None


class _InThreads:
    """A child process would have neither the replaced tools nor a test's patches."""

    def run(self, call: Call, timeout: float) -> Result | None:
        return _threads().run(call, timeout)


@cache
def _threads() -> ToolThreads:
    """One pool for the process, since its threads never end."""
    return ToolThreads()
