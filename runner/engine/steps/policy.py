"""What a todo's past attempts mean for the next one."""

from dataclasses import replace

from runner.engine.steps.calls import Result
from runner.state.claims import Claim, Outcome
from runner.state.snapshot import Report, Todo
from runner.workflow import Retry, ToolSpec

CRASHES_BEFORE_ISOLATION = 2


def is_suspect(claim: Claim) -> bool:
    """Whether a step should run in a child process, where it can harm no neighbour."""
    hung = any(attempt.outcome == "timed_out" for attempt in claim.todo.attempts)
    return hung or claim.kills or claim.todo.crashes >= CRASHES_BEFORE_ISOLATION


def may_have_acted(todo: Todo) -> bool:
    """Whether an earlier attempt may have had the tool's effect, unforgiven by `retry --from`."""
    return any(not attempt.harmless for attempt in todo.attempts[todo.attempts_cleared : -1])


def as_tool_allows(result: Result, tool: ToolSpec) -> Result:
    """Make a failure final if the tool runs at most once, and may have acted."""
    has_failed = result.kind in ("failed", "timed_out")
    if tool.at_most_once and has_failed and not (result.harmless or result.permanent):
        return replace(result, permanent=True, reason="at_most_once")
    return result


def at_most_once_refusal(claim: Claim, what: str) -> Result:
    error = (
        f"{what} runs at most once, and an earlier attempt may have run it. "
        f"If it did not, `briefrun retry {claim.run} --from {claim.step}`; "
        f"if it did, `briefrun skip {claim.run} {claim.step}`"
    )
    return Result("failed", error=error, permanent=True, reason="at_most_once", harmless=True)


def decide(result: Result, todo: Todo, retry: Retry, log: list[str]) -> Outcome:
    """Turn the result of an attempt into what is committed: is there another, and when?"""
    report = None
    if result.error or log:
        report = Report(error=result.error, traceback=result.traceback, log=log)
    if result.kind in ("done", "crashed", "waiting"):
        return Outcome(result.kind, result.output, report, result.reason, question=result.question)
    if result.kind == "declined":
        declines = sum(attempt.outcome == "declined" for attempt in todo.attempts)
        return Outcome("declined", report=report, retry_in=min(declines**2 / 20, 60), harmless=True)

    earlier = todo.attempts[todo.attempts_forgiven :]
    failures = 1 + sum(attempt.outcome in ("failed", "timed_out") for attempt in earlier)
    retry_in = None
    if result.permanent:
        reason = result.reason or "permanent"
    elif failures > retry.limit:
        reason = "retry_limit"
    else:
        reason = "backoff"
        retry_in = retry.delay_after(failures) if result.retry_after is None else result.retry_after
    return Outcome(result.kind, "null", report, reason, retry_in, result.harmless)
