"""The slots of one worker process. Each claims a step, executes it, commits it, and goes on."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from runner.common.logs import current_attempt
from runner.common.text import storable
from runner.execution.calls.call import Result
from runner.execution.calls.watchdog import Watchdog
from runner.execution.executor import Executor
from runner.execution.lease import Lease, retry_until_reachable
from runner.execution.retry_policy import decide
from runner.state.claims import Claim, Claims, IssuedTokens, NextStep, Outcome
from runner.state.hash_storage import LeaseLost
from runner.state.plan import Plan
from runner.workflow import Retry

if TYPE_CHECKING:
    from runner.runs.tracing import Tracer

SLICE = 1.0
"""Seconds after which a slot takes no further step, so that the other queues get their turn."""
TURN = 5.0
"""Seconds after which a slot stops preferring one run over the other steps in its queue."""

logger = logging.getLogger("briefrun.worker")


class _PlanGone(Exception):
    """The run was cancelled and archived between the claim and the loading of its plan."""


@dataclass
class _Slot:
    """A slot's state since its wake-up. It outlives a thread that is abandoned in a call."""

    queue: str
    leave_at: float
    asked_at: float
    next_step: NextStep
    lease: Lease = field(init=False)
    run: str | None = None
    turn_ends: float = 0


class Tokens:
    """A worker's claim tokens. Redis rescues a claim whose token is no longer in use."""

    def __init__(self, worker: str) -> None:
        self._worker, self._latest, self._lock = worker, 0, threading.Lock()
        self._in_use: set[str] = set()
        self.give_back = self._in_use.discard

    def claim_with(self, ask: Callable[[str], NextStep]) -> NextStep:
        """Ask with a new token. If that claims a step, the caller must give the token back."""
        with self._lock:
            self._latest += 1
            self._in_use.add(token := f"{self._worker}:{self._latest}")
        next_step = None
        try:
            return (next_step := ask(token))
        finally:
            if not (next_step and next_step.claim):
                self.give_back(token)

    def issued(self) -> IssuedTokens:
        with self._lock:
            return IssuedTokens(self._latest, list(self._in_use))


class Slots:
    def __init__(
        self,
        worker: str,
        queue_count: int,
        claims: Claims,
        executor: Executor,
        on_timer: Callable[[float], None],
        tracer: "Tracer | None" = None,
        before_claim: Callable[[], None] | None = None,
    ) -> None:
        """`on_timer` is called with the seconds until the next step is due.

        `before_claim` has the chance to set `draining` before each step is taken.
        """
        self.draining = False
        self._slice = SLICE if queue_count > 1 else math.inf
        self._claims = claims
        self._executor = executor
        self._on_timer, self._before_claim = on_timer, before_claim
        self._worker, self._tracer = worker, tracer
        self.tokens = Tokens(worker)
        self._leases: dict[str, Lease] = {}
        self._plan = lru_cache(maxsize=64)(self._load_plan)

    def working_on(self) -> list[str]:
        """The tokens of the attempts in progress."""
        return list(self._leases)

    def stop(self, token: str) -> None:
        """Abandon an attempt whose step was cancelled, skipped or rescued."""
        if lease := self._leases.get(token):
            lease.lose()

    def finish(self, token: str) -> None:
        """Make an awaited attempt end as soon as it safely can, and commit its result."""
        if lease := self._leases.get(token):
            lease.wind_down()

    def advance(self, queue: str) -> None:
        """Work on the due steps of a queue until there are none, or its slice is over."""
        slot = _Slot(queue, time.monotonic() + self._slice, time.time(), self._claim(queue))
        while slot.next_step.claim:
            watchdog = Watchdog(self._executor.worker.threads)
            # With tracing there is no watchdog: an abandoned thread would keep its span open.
            if self._tracer or not watchdog.start(partial(self._work, slot, watchdog)):
                self._work(slot, None)
            elif abandoned := watchdog.watch(lambda: slot.lease.is_lost):
                self._finish(
                    slot, slot.next_step.claim, abandoned.outcome(is_lost=slot.lease.is_lost)
                )
        if slot.next_step.due_in is not None and slot.next_step.due_in > 0:
            self._on_timer(slot.next_step.due_in)

    def _work(self, slot: _Slot, watchdog: Watchdog | None) -> None:
        while claim := slot.next_step.claim:
            if claim.run != slot.run:
                slot.run, slot.turn_ends = claim.run, time.monotonic() + TURN
            slot.lease = Lease(self._claims, claim.token, slot.asked_at, watchdog)
            self._leases[claim.token] = slot.lease
            outcome = self._execute(claim, slot.lease)
            if watchdog and watchdog.has_abandoned:  # Another error replaced `Abandoned`.
                return
            self._finish(slot, claim, outcome)

    def _finish(self, slot: _Slot, claim: Claim, outcome: Outcome | None) -> None:
        current_attempt.set((claim.run, claim.step, claim.attempt))
        slot.asked_at = time.time()
        try:
            if outcome:
                commit = partial(self._commit, slot, claim, outcome)
                slot.next_step = (
                    self.tokens.claim_with(commit) if self._may_claim() else commit(None)
                )
            else:
                logger.info("%s/%s: stopped; the step is no longer ours", claim.run, claim.step)
                report, harmless = (
                    self._claims.end_cancelled_call,
                    not slot.lease.has_allowed_a_call,
                )
                retry_until_reachable(partial(report, claim.token, harmless=harmless))
                slot.next_step = self._claim(slot.queue)
        finally:
            del self._leases[claim.token]
            self.tokens.give_back(claim.token)
            current_attempt.set(None)

    def _may_claim(self) -> bool:
        if self._before_claim:
            self._before_claim()
        return not self.draining

    def _claim(self, queue: str) -> NextStep:
        if not self._may_claim():
            return NextStep(None, None)
        return self.tokens.claim_with(
            lambda token: retry_until_reachable(partial(self._claims.claim, queue, token))
        )

    def _execute(self, claim: Claim, lease: Lease) -> Outcome | None:
        current_attempt.set((claim.run, claim.step, claim.attempt))
        try:
            plan = self._plan(claim.plan)
            execute = partial(self._executor.execute, claim, plan, lease)
            if self._tracer and (step := plan.steps.get(claim.workflow_step)):
                return self._tracer.attempt(self._worker, claim, plan.workflow, step, execute)
            return execute()
        except (_PlanGone, LeaseLost):
            return None
        except Exception as error:
            # The process may be out of threads or files. A failure explains more than a lost lease.
            logger.exception("%s/%s: could not be executed", claim.run, claim.step)
            words = self._executor.worker.mask(f"the worker could not run it: {error!r}")
            failure = Result("failed", error=storable(words))
            return decide(failure, claim.todo, Retry(), [])

    def _commit(self, slot: _Slot, claim: Claim, outcome: Outcome, token: str | None) -> NextStep:
        now = time.monotonic()
        same_run, any_run = now < slot.turn_ends, now < slot.leave_at
        accepted, next_step = retry_until_reachable(
            lambda: self._claims.commit(
                claim, outcome, slot.queue, token, same_run=same_run, any_run=any_run
            )
        )
        if not accepted:
            logger.warning(
                "%s/%s: result rejected; the step is no longer ours", claim.run, claim.step
            )
        elif outcome.report and outcome.report.error:
            error = outcome.report.error.partition("\n")[0]
            logger.warning("%s/%s: attempt %d: %s", claim.run, claim.step, claim.attempt, error)
        else:
            logger.debug(
                "%s/%s: attempt %d: %s", claim.run, claim.step, claim.attempt, outcome.kind
            )
        return next_step

    def _load_plan(self, plan: str) -> Plan:
        workflow = retry_until_reachable(partial(self._claims.workflow, plan))
        if workflow is None:
            raise _PlanGone
        return Plan(workflow)
