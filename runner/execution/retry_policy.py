"""Deciding whether a failed step is tried again, and after how long."""

import random
from dataclasses import replace

from runner.execution.calls.call import Result
from runner.state.claimed import Claim, Outcome
from runner.state.snapshot import Report, Todo
from runner.workflow import Retry

CRASHES_BEFORE_ISOLATION = 2
_JITTER = 0.1


def back_off(retry: Retry, failures: int) -> float:
    """Seconds to wait after the n-th failure, counted from 1."""
    # The default maximum must not shorten a first delay that is longer.
    longest = max(retry.max_delay, retry.delay)
    try:
        delay = retry.delay * retry.factor ** (failures - 1)
    except OverflowError:
        delay = longest if retry.delay else 0.0
    return min(delay, longest) * random.uniform(1, 1 + _JITTER)


def _rising_delay(times: int) -> float:
    """A back-off for attempts that spend no retry, which would otherwise loop without a pause."""
    return min(times**2 / 20, 60)


def is_suspect(claim: Claim) -> bool:
    """Whether a step has hung or crashed before, and so should run in a child process."""
    attempts = claim.todo.attempts
    hung = len(attempts) > 1 and any(attempt.outcome == "timed_out" for attempt in attempts)
    return hung or claim.kills or claim.todo.crashes >= CRASHES_BEFORE_ISOLATION


def may_have_acted(todo: Todo) -> bool:
    """Whether an earlier attempt may have had an effect. `retry --from` clears that history."""
    return any(not attempt.harmless for attempt in todo.attempts[todo.attempts_cleared : -1])


def as_call_allows(result: Result, acts_once: bool) -> Result:
    """Make a failure final if the call may be made only once, and may have acted."""
    has_failed = result.kind in ("failed", "timed_out")
    if acts_once and has_failed and not (result.harmless or result.permanent):
        error = f"{result.error}. It may have taken effect, so it is not repeated"
        return replace(result, error=error, permanent=True, reason="at_most_once")
    return result


def at_most_once_refusal(claim: Claim, what: str) -> Result:
    run, step = claim.shown_run, claim.shown_step
    error = (
        f"{what} runs at most once, and an earlier attempt may have run it. "
        f"If it did not, `briefrun retry {run} --from {step}`; "
        f"if it did, `briefrun skip {run} {step}`"
    )
    return Result("failed", error=error, permanent=True, reason="at_most_once", harmless=True)


def decide(
    result: Result, todo: Todo, retry: Retry, log: list[str], patience: float = 0
) -> Outcome:
    """Turn an attempt's result into the outcome to commit, with the delay before any retry.

    A tool that asks to be called again later spends no retry, for up to `patience` seconds.
    """
    report = None
    if result.error or log:
        report = Report(error=result.error, traceback=result.traceback, log=log)
    if result.kind in ("done", "crashed", "waiting"):
        return Outcome(
            result.kind,
            result.output,
            report,
            result.reason,
            harmless=result.harmless,
            question=result.question,
            due_in=result.due_in,
        )
    if result.kind == "declined":
        declines = sum(attempt.outcome == "declined" for attempt in todo.attempts)
        pause = _rising_delay(declines)
        outcome = Outcome("declined", "null", report, None, pause, result.harmless)
        return replace(outcome, limit=result.limit, is_unanswered=result.is_unanswered)

    earlier = todo.attempts[todo.attempts_forgiven :]
    if result.retry_after is not None and not result.permanent:
        waits = [attempt for attempt in earlier if attempt.deferred]
        waited = (earlier[-1].started_at - waits[0].started_at) / 1000 if waits else 0
        if waited + (delay := max(result.retry_after, _rising_delay(len(waits)))) <= patience:
            return Outcome(
                "failed", "null", report, "backoff", delay, result.harmless, deferred=True
            )
    failures = 1 + sum(
        one.outcome in ("failed", "timed_out") and not one.deferred for one in earlier
    )
    retry_in = None
    if result.permanent:
        reason = result.reason or "permanent"
    elif failures > retry.limit:
        reason = "retry_limit"
    else:
        reason = "backoff"
        retry_in = back_off(retry, failures) if result.retry_after is None else result.retry_after
    outcome = Outcome(result.kind, "null", report, reason, retry_in, result.harmless)
    return replace(outcome, is_unanswered=result.is_unanswered)
