"""What a todo's past attempts mean for the next one."""

from runner.engine.calls import Result
from runner.state.claims import Outcome
from runner.state.snapshot import Report, Todo
from runner.workflow import Retry

CRASHES_BEFORE_ISOLATION = 2


def is_suspect(todo: Todo) -> bool:
    """Whether a step should run in a child process, where it can harm no neighbour."""
    hung = any(attempt.outcome == "timed_out" for attempt in todo.attempts)
    return hung or todo.crashes >= CRASHES_BEFORE_ISOLATION


def may_have_acted(todo: Todo) -> bool:
    """Whether an earlier attempt may have had the tool's effect, unforgiven by `retry --from`."""
    return any(not attempt.harmless for attempt in todo.attempts[todo.attempts_cleared : -1])


def decide(result: Result, todo: Todo, retry: Retry, at_most_once: bool, log: list[str]) -> Outcome:
    """Turn the result of an attempt into what is committed: is there another, and when?"""
    report = None
    if result.error or log:
        report = Report(error=result.error, traceback=result.traceback, log=log)
    if result.kind in ("done", "crashed"):
        return Outcome(result.kind, result.output, report)

    earlier = todo.attempts[todo.attempts_forgiven :]
    failures = 1 + sum(attempt.outcome in ("failed", "timed_out") for attempt in earlier)
    retry_in = None
    if result.permanent:
        reason = "permanent"
    elif at_most_once and not result.harmless:
        reason = "at_most_once"
    elif failures > retry.limit:
        reason = "retry_limit"
    else:
        reason = "backoff"
        retry_in = retry.delay_after(failures) if result.retry_after is None else result.retry_after
    return Outcome(result.kind, "null", report, reason, retry_in, result.harmless)
