"""Executing a tool step, which calls its tool once."""

import copy
from contextlib import suppress
from dataclasses import replace
from functools import partial

from runner.execution import retry_policy
from runner.execution.attempt import Attempt
from runner.execution.calls import placement
from runner.execution.calls.call import Result
from runner.execution.calls.permits import limit_name
from runner.execution.calls.suspension import afterwards
from runner.execution.calls.task_call import new_call
from runner.execution.large_results import with_stored_output
from runner.execution.once_only import save_before_call
from runner.execution.result_checks import checked
from runner.state.claimed import Outcome
from runner.state.hash_storage import LeaseLost, Write
from runner.state.snapshot import work_of
from runner.tools.effects import acts_once
from runner.workflow.arguments import render_arguments
from runner.workflow.html_escaping import with_escaped_html
from runner.workflow.kinds.tool import ToolStep
from runner.workflow.step import UNDO


def execute(attempt: Attempt[ToolStep]) -> Result | None:
    step, claim, worker = attempt.step, attempt.claim, attempt.worker
    tool = worker.tools.get(step.tool)
    args = render_arguments(step, attempt.scope)
    args = with_escaped_html(args, tool.spec, step, attempt.scope)
    if claim.item and any(isinstance(value, dict | list) for value in args.values()):
        args = copy.deepcopy(args)  # Otherwise the tool could change what other items read.
    if tool.spec.limit_key and not attempt.repeats:
        limit = limit_name(tool.spec, args)
        if limit != claim.todo.limit:
            return Result("declined", harmless=True, limit=limit)
    key = attempt.idempotency_key(args) if tool.takes_context else ""
    context = attempt.tool_context(key, only_if_lost=placement.must_finish(attempt, tool, args))
    call, once = new_call(attempt, tool, args, context), acts_once(tool.spec, args)
    if once and not call.is_under_way and retry_policy.may_have_acted(claim.todo):
        if step.always and any(one.outcome == "done" for one in claim.todo.attempts):
            return Result("done", reason="skipped")  # This clean-up ran before the retry.
        return retry_policy.at_most_once_refusal(claim, f'this call of "{tool.name}"')
    must_be_known = once or step.undo or claim.step.endswith(UNDO)
    if must_be_known and not call.is_under_way and (put_off := save_before_call(attempt)):
        return put_off

    def concluded(result: Result) -> Result:
        if result.kind == "timed_out" and call.is_opening:
            result = replace(result, error=f"{result.error} opening its resources", harmless=True)
        return retry_policy.as_call_allows(result, once)

    def outcome_if_abandoned(cut_short: Result) -> Outcome:
        return retry_policy.decide(concluded(cut_short), claim.todo, step.retry, list(attempt.log))

    def in_thread() -> Result | None:
        if watchdog := attempt.lease.watchdog:
            return watchdog.run(
                call,
                attempt.lease,
                step.time_limit,
                outcome_if_abandoned,
                may_suspend=not claim.step.endswith(UNDO),
            )
        give_back = worker.permits.use(claim)
        return worker.threads.run(call, step.time_limit, give_back, attempt.lease.is_awaited)

    def check(returned: Result | None) -> Result | None:
        result = checked(attempt, returned)
        if returned and result is not returned:
            _store_late_result(attempt, returned.output)
        return result and concluded(result)

    return afterwards(check, partial(placement.make_call, attempt, call, in_thread))


def _store_late_result(attempt: Attempt[ToolStep], output: str) -> None:
    """The call took effect, although its result failed its checks or a cancel stopped the judge."""
    if attempt.step.undo or any(step.always for step in attempt.workflow.steps):
        field = f"late:{work_of(attempt.claim.step, attempt.claim.todo)}"
        late = with_stored_output(Outcome("done", attempt.worker.secrets.seal(output)), attempt)
        write = Write({field: late.output}, after_cancel=True)
        with suppress(LeaseLost):
            attempt.storage.write(write)
