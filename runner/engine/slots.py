"""The slots of one worker process. Each claims a step, executes it, commits it, and goes on."""

import itertools
import logging
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from runner.engine.calls import Result, storable
from runner.engine.executor import Executor
from runner.engine.lease import Lease, through_outage
from runner.engine.policy import decide
from runner.logs import working_on
from runner.state.claims import Claim, Claims, Offer, Outcome
from runner.workflow import Retry, Step, Workflow

if TYPE_CHECKING:
    from runner.engine.tracing import Tracer

SLICE = 1.0
"""Seconds after which a slot takes no further step, so that the other queues get their turn."""

logger = logging.getLogger("briefrun.worker")


class _PlanGone(Exception):
    """The run was cancelled and archived between the claim and the loading of its plan."""


class Slots:
    def __init__(
        self,
        worker: str,
        claims: Claims,
        executor: Executor,
        on_timer: Callable[[float], None],
        tracer: "Tracer | None" = None,
    ) -> None:
        """`on_timer` is told the seconds until a step that is in a back-off comes due."""
        self.draining = False
        self._claims = claims
        self._executor = executor
        self._on_timer = on_timer
        self._worker, self._tracer = worker, tracer
        self._tokens = map(f"{worker}:{{}}".format, itertools.count(1))
        self._leases: dict[str, Lease] = {}
        self._plan = lru_cache(maxsize=64)(self._load_plan)

    def working_on(self) -> list[str]:
        """The tokens of the attempts in progress."""
        return list(self._leases)

    def stop(self, token: str) -> None:
        """Give up an attempt whose step was cancelled, skipped or rescued."""
        if lease := self._leases.get(token):
            lease.lose()

    def advance(self, queue: str) -> None:
        """Work on the due steps of a queue, oldest first, for one slice."""
        leave_at, asked_at = time.monotonic() + SLICE, time.time()
        offer = self._claim(queue)
        while claim := offer.claim:
            lease = self._leases[claim.token] = Lease(self._claims, claim.token, asked_at)
            working_on.set((claim.run, claim.step, claim.attempt))
            try:
                outcome = self._execute(claim, lease)
                asked_at = time.time()
                stay = not self.draining and time.monotonic() < leave_at
                if outcome:
                    offer = self._commit(claim, outcome, queue, stay)
                else:
                    logger.info("%s/%s: stopped; the step is no longer ours", claim.run, claim.step)
                    offer = self._claim(queue)
            finally:
                del self._leases[claim.token]
                working_on.set(None)
        if offer.due_in is not None and offer.due_in > 0:
            self._on_timer(offer.due_in)

    def _claim(self, queue: str) -> Offer:
        if self.draining:
            return Offer(None, None)
        return through_outage(partial(self._claims.claim, queue, next(self._tokens)))

    def _execute(self, claim: Claim, lease: Lease) -> Outcome | None:
        try:
            workflow, steps = self._plan(claim.plan)
            step = steps.get(claim.workflow_step)
            execute = partial(self._executor.execute, claim, workflow, step, lease)
            if self._tracer and step:
                return self._tracer.attempt(self._worker, claim, workflow, step, execute)
            return execute()
        except _PlanGone:
            return None
        except Exception as error:
            # Out of threads or files, say. Better a failure that tells of it than a lost lease.
            logger.exception("%s/%s: could not be executed", claim.run, claim.step)
            words = self._executor.mask(f"the worker could not run it: {error!r}")
            failure = Result("failed", error=storable(words))
            return decide(failure, claim.todo, Retry(), [])

    def _commit(self, claim: Claim, outcome: Outcome, queue: str, stay: bool) -> Offer:
        next_token = next(self._tokens) if stay else None
        commit = partial(self._claims.commit, claim, outcome, queue, next_token)
        accepted, offer = through_outage(commit)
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
        return offer

    def _load_plan(self, plan: str) -> tuple[Workflow, dict[str, Step]]:
        workflow = through_outage(partial(self._claims.workflow, plan))
        if workflow is None:
            raise _PlanGone
        return workflow, {step.id: step for step in workflow.steps}
