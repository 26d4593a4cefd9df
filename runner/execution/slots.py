"""The slots of one worker process. Each holds one claimed step, commits it, and takes the next.

A slot has no thread. Executing a step and sending a batch of commits are jobs in a `JobQueue`.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from runner.common.logs import current_attempt
from runner.common.text import storable
from runner.execution.batches import Batches
from runner.execution.calls.call import Result
from runner.execution.calls.suspension import Suspended
from runner.execution.calls.watchdog import Abandoned, Watchdog
from runner.execution.claim_tokens import Tokens
from runner.execution.executor import Executor
from runner.execution.job_queue import Job, JobQueue
from runner.execution.lease import Lease, retry_until_reachable
from runner.execution.retry_policy import decide
from runner.state.claimed import Claim, Outcome
from runner.state.claims import Claims, Commit, Committed, NextStep
from runner.state.hash_storage import LeaseLost
from runner.state.plan import Plan
from runner.workflow import Retry

if TYPE_CHECKING:
    from runner.runs.tracing import Tracer

SLICE = 1.0
"""Seconds after which a slot takes no further step, so that the other queues get their turn."""
TURN = 5.0
"""Seconds after which a slot stops preferring one run over the other steps in its queue."""
QUICK = 0.002
"""The result of a step that took more seconds than this is sent before any other step begins."""
MOST_CLAIMS = 100

logger = logging.getLogger("briefrun.worker")


class _PlanGone(Exception):
    """The run was cancelled and archived between the claim and the loading of its plan."""


@dataclass(slots=True)
class _Slot:
    """A slot's state since its wake-up."""

    queue: str
    leave_at: float
    run: str | None = None
    turn_ends: float = 0


@dataclass(slots=True)
class _Held:
    """One claim in its slot."""

    slot: _Slot
    claim: Claim
    lease: Lease
    context: Context = field(default_factory=copy_context)
    end_span: Callable[[Outcome | None], None] | None = None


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
        count: int = 1,
    ) -> None:
        """`on_timer` is called with the seconds until the next step is due.

        `before_claim` has the chance to set `draining` before any steps are taken.
        """
        self.draining = False
        self._slice = SLICE if queue_count > 1 else math.inf
        self._claims, self._executor = claims, executor
        self._on_timer, self._before_claim = on_timer, before_claim
        self._worker, self._tracer = worker, tracer
        self.tokens = Tokens(worker)
        self._held: dict[str, _Held] = {}
        self._plan = lru_cache(maxsize=64)(self._load_plan)
        self._watchdog = Watchdog(threads := executor.worker.threads)
        self._jobs = JobQueue(threads.start, self._watchdog.wake)
        self._commits = Batches(self._jobs, self._commit)
        self._room = threading.Condition()
        self._count = self._free = count
        self._watcher: int | None = None
        """The thread that runs the watchdog."""

    def working_on(self) -> list[str]:
        """The tokens of the attempts in progress."""
        return list(self._held)

    def stop(self, token: str) -> None:
        """Abandon an attempt whose step was cancelled, skipped or rescued."""
        if held := self._held.get(token):
            held.lease.lose()

    def finish(self, token: str) -> None:
        """Make an awaited attempt end as soon as it safely can, and commit its result."""
        if held := self._held.get(token):
            held.lease.wind_down()

    def advance(self, queue: str) -> None:
        """Fill slots with due steps of a queue.

        The first caller stays as the watchdog until all slots are free again. Any other returns
        once one is, so that a worker that has filled up leaves the wake-ups to the others.
        """
        while True:
            has_more = self._fill(queue)
            with self._room:
                if self._watcher is None:
                    self._watcher = threading.get_ident()
                    break
                if not (has_more and self._free):
                    self._room.wait_for(lambda: self._free)
                    return
        self._watch()

    def _watch(self) -> None:
        while True:
            with self._room:
                if self._free == self._count:
                    self._watcher = None
                    return
            self._jobs.help_out()
            for abandoned in self._watchdog.watch():
                held = self._held[abandoned.lease.token]
                self._jobs.add(partial(self._run, held, abandoned.outcome, is_stand_in=True))

    def _fill(self, queue: str) -> bool:
        """Returns whether this worker's share of the queue is larger than what it has taken."""
        with self._room:
            self._room.wait_for(lambda: self._free)
            count = min(self._free, MOST_CLAIMS)
            self._free -= count
        jobs, tokens = list[Job](), self.tokens.take(count)
        try:
            if not self._may_claim():
                return False
            asked_at, leave_at = time.time(), time.monotonic() + self._slice
            found, has_more = retry_until_reachable(
                partial(self._claims.claim_share, queue, tokens)
            )
            for next_step in found:
                jobs += self._go_on(_Slot(queue, leave_at), next_step, asked_at)
            return has_more
        finally:
            self._release(tokens, count - len(jobs))
            self._jobs.add(*jobs)

    def _may_claim(self) -> bool:
        if self._before_claim:
            self._before_claim()
        return not self.draining

    def _go_on(self, slot: _Slot, next_step: NextStep, asked_at: float) -> list[Job]:
        """The job that executes the slot's next step, if it has one."""
        claim, due_in = next_step
        if not claim:
            if due_in is not None and due_in > 0:
                self._on_timer(due_in)
            return []
        if claim.run != slot.run:
            slot.run, slot.turn_ends = claim.run, time.monotonic() + TURN
        lease = Lease(self._claims, claim.token, asked_at, self._watchdog)
        self._held[claim.token] = held = _Held(slot, claim, lease)
        return [partial(self._run, held, partial(self._execute, held))]

    def _release(self, tokens: list[str], slots: int) -> None:
        """Give back those of the tokens that hold no step, and free some slots."""
        for token in tokens:
            if token not in self._held:
                self.tokens.give_back(token)
        if slots:
            with self._room:
                self._free += slots
                self._room.notify_all()
                if self._free == self._count:
                    self._watchdog.wake()

    def _run(
        self, held: _Held, work: Callable[[], Outcome | None], is_stand_in: bool = False
    ) -> None:
        """Do an attempt's work, or the rest of it. A stand-in does so for an abandoned thread."""
        began, context = time.monotonic(), Context() if is_stand_in else held.context
        try:
            outcome = context.run(self._outcome_of, held.claim, work)
        except Suspended as suspended:
            resume = partial(self._run, held, suspended.rest)
            return suspended.when_ready(partial(self._jobs.add, resume))
        if held.lease.is_abandoned and not is_stand_in:
            return None
        if held.end_span:
            held.end_span(outcome)
        if not outcome:
            return context.run(self._give_up, held)
        return self._commits.add((held, outcome), is_urgent=time.monotonic() - began > QUICK)

    def _outcome_of(self, claim: Claim, work: Callable[[], Outcome | None]) -> Outcome | None:
        current_attempt.set((claim.run, claim.step, claim.attempt))
        try:
            return work()
        except (_PlanGone, LeaseLost, Abandoned):
            return None
        except Suspended:
            raise
        except BaseException as error:
            # The process may be out of threads or files. A failure explains more than a lost lease.
            logger.exception("%s/%s: could not be executed", claim.run, claim.step)
            words = self._executor.worker.mask(f"the worker could not run it: {error!r}")
            failure = Result("failed", error=storable(words))
            return decide(failure, claim.todo, Retry(), [])

    def _execute(self, held: _Held) -> Outcome | None:
        claim, lease = held.claim, held.lease
        if self._jobs.refusal and threading.get_ident() == self._watcher:
            raise self._jobs.refusal  # Nobody could abandon a call in this thread.
        plan = self._plan(claim.plan)
        if claim.has_references:
            claim = retry_until_reachable(partial(self._with_values, claim, lease))
        if self._tracer and (step := plan.steps.get(claim.workflow_step)):
            held.end_span = self._tracer.begin_attempt(self._worker, claim, plan.workflow, step)
        return self._executor.execute(claim, plan, lease)

    def _with_values(self, claim: Claim, lease: Lease) -> Claim:
        if lease.is_lost:  # Its values may have left Redis with its run.
            raise LeaseLost
        return self._claims.with_values(claim)

    def _give_up(self, held: _Held) -> None:
        claim, claims, jobs = held.claim, self._claims, list[Job]()
        logger.info("%s/%s: stopped; the step is no longer ours", claim.run, claim.step)
        tokens, harmless = self.tokens.take(1), not held.lease.has_allowed_a_call
        try:
            retry_until_reachable(
                partial(claims.end_cancelled_call, claim.token, harmless=harmless)
            )
            if self._may_claim():
                asked_at, ask = time.time(), partial(claims.claim, held.slot.queue, *tokens)
                jobs = self._go_on(held.slot, retry_until_reachable(ask), asked_at)
        except Exception:
            logger.exception("%s/%s: could not be given up", claim.run, claim.step)
        del self._held[claim.token]
        self._release([claim.token, *tokens], 1 - len(jobs))
        self._jobs.follow_with(*jobs)

    def _commit(self, batch: list[tuple[_Held, Outcome]]) -> None:
        tokens, jobs = self.tokens.take(len(batch)), list[Job]()
        try:
            may_claim, now, asked_at = self._may_claim(), time.monotonic(), time.time()
            commits = [
                Commit(
                    held.claim,
                    outcome,
                    held.slot.queue,
                    token if may_claim else None,
                    now < held.slot.turn_ends,
                    now < held.slot.leave_at,
                )
                for (held, outcome), token in zip(batch, tokens, strict=True)
            ]
            for (held, outcome), reply in zip(batch, self._send(commits), strict=True):
                if not isinstance(reply, Exception):
                    jobs += self._go_on(held.slot, reply.next_step, asked_at)
                _log_commit(held.claim, outcome, reply)
        except Exception:
            logger.exception("some results could not be committed")
        for held, _ in batch:
            del self._held[held.claim.token]
            tokens.append(held.claim.token)
        self._release(tokens, len(batch) - len(jobs))
        self._jobs.follow_with(*jobs)

    def _send(self, commits: list[Commit]) -> list[Committed | Exception]:
        replies: list[Committed | Exception] = []
        while rest := commits[len(replies) :]:
            try:
                replies += retry_until_reachable(partial(self._claims.commit_some, rest))
            except Exception as error:  # Find out which of them cannot be sent.
                replies += [error] if len(rest) == 1 else [self._send([one])[0] for one in rest]
        return replies

    def _load_plan(self, plan: str) -> Plan:
        workflow = retry_until_reachable(partial(self._claims.workflow, plan))
        if workflow is None:
            raise _PlanGone
        return Plan(workflow)


def _log_commit(claim: Claim, outcome: Outcome, reply: Committed | Exception) -> None:
    if isinstance(reply, Exception):
        level, words = logging.ERROR, f"could not be committed: {reply!r}"
    elif not reply.accepted:
        level, words = logging.WARNING, "result rejected; the step is no longer ours"
    elif outcome.report and outcome.report.error:
        error = outcome.report.error.partition("\n")[0]
        level, words = logging.WARNING, f"attempt {claim.attempt}: {error}"
    elif logger.isEnabledFor(logging.DEBUG):
        level, words = logging.DEBUG, f"attempt {claim.attempt}: {outcome.kind}"
    else:
        return
    earlier = current_attempt.set((claim.run, claim.step, claim.attempt))
    logger.log(level, "%s/%s: %s", claim.run, claim.step, words)
    current_attempt.reset(earlier)
