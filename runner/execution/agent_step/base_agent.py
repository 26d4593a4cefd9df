"""Calling the user's tools from an agent step, with the same guarantees as a tool step."""

import inspect
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NoReturn

from runner.agent_loop import AgentEvent, Hooks
from runner.agent_loop.transcript import Transcript
from runner.common.errors import BriefrunError, InputError
from runner.common.settings import Limits
from runner.common.text import storable
from runner.execution import retry_policy
from runner.execution.agent_step.agent_context import AgentContext
from runner.execution.agent_step.model_job import EndAttempt, ModelJob
from runner.execution.calls import placement
from runner.execution.calls.call import Call, Result
from runner.execution.calls.task_call import new_call
from runner.execution.once_only import save_before_call
from runner.llm import ToolCall, parse_json
from runner.tools import Tool
from runner.tools.effects import acts_once
from runner.tools.resources import Resource
from runner.workflow import encode_value
from runner.workflow.kinds.agent import AgentStep
from runner.workflow.values import digest_of


def fail_step(reason: str) -> str:
    """Give up, if the task cannot be done. Say why."""
    return "Recorded."


FAIL_STEP = Tool.from_function(fail_step)


class BaseAgent(Hooks):
    """The base class for an agent step's hooks. The loop's own tools are called directly."""

    def __init__(
        self,
        context: AgentContext[AgentStep],
        job: ModelJob,
        user_tools: Iterable[Tool],
        make_call: Callable[[Call], Result | None],
        limits: Limits,
    ) -> None:
        self.context = context
        self.user_tools = {tool.name: tool for tool in user_tools}
        self.limits = limits
        self._job, self._make_call = job, make_call

    def beside_user_tools(self, built_in: Iterable[Tool]) -> list[Tool]:
        others = [tool for tool in built_in if tool.name not in self.user_tools]
        return [*self.user_tools.values(), *others]

    def loop_options(self) -> dict[str, Any]:
        step = self.context.step
        limits = {"max_turns": step.max_turns, "max_tokens": step.max_tokens}
        awaited = self._awaited_calls()

        def on_event(event: AgentEvent) -> None:
            if not (event.type == "tool_start" and event.data["position"] in awaited):
                self.context.on_event(event)

        return {
            "hooks": self,
            "on_event": on_event,
            "output_schema": step.output_schema,
            **limits,
        }

    def declare_failed(self, reason: str) -> NoReturn:
        error = f"the model declared the step failed: {reason}"
        self.context.record_failure(self.context.work, error)
        raise EndAttempt(Result("failed", error=storable(error), permanent=True, reason="declared"))

    def after_tools(self) -> None:
        turn = Transcript(self.context.memory.load(self.context.work)).open_turn
        for call, result in turn.answered() if turn else ():
            if call.name == FAIL_STEP.name not in self.user_tools and not result.is_error:
                arguments = parse_json(call.arguments)
                self.declare_failed(
                    arguments["reason"] if isinstance(arguments, dict) else arguments
                )

    def call(self, tool: Tool, args: dict[str, Any], call: ToolCall, position: str) -> Any:
        if tool is not FAIL_STEP and (reason := self.context.mask_guard.objection(args)):
            raise BriefrunError(f"this call was not made. {reason}")
        if tool.name not in self.user_tools:
            return super().call(tool, args, call, position)
        context = self.context
        name = f"{context.work}:{position}"
        key = digest_of([context.claim.run, name, tool.name, args])[:32]
        ctx = replace(context.tool_context, idempotency_key=key)
        if placement.must_finish(context.attempt, tool, args):
            ctx = replace(ctx, stop=context.attempt.lease.new_stop(only_if_lost=True))
        blobs = context.attempt.worker.blobs_of(context.claim.run)
        with_files = blobs.with_named_files(args, context.attempt.scope)
        made = new_call(context.attempt, tool, with_files, ctx)
        once = acts_once(tool.spec, args) and not made.is_under_way
        digest = self._record_once_only_call(made, name) if once else None
        result = self._run(made)
        if digest and result.harmless:
            context.storage.record_once_only_call(name, digest, undo=True)
        # The model cannot fix these, so the next attempt makes the call again, or goes on with it.
        if result.retry_after is not None or result.kind in ("crashed", "declined", "waiting"):
            raise EndAttempt(result)
        if result.kind != "done":
            raise BriefrunError(context.mask_guard.show_text(result.error or ""))
        return context.mask_guard.show_json(result.output)

    def review(self, answer: str) -> str | None:
        has_schema = self.context.step.output_schema is not None
        reason = self.context.mask_guard.objection(parse_json(answer) if has_schema else answer)
        return reason and f"That answer cannot be used. {reason}"

    def _awaited_calls(self) -> set[str]:
        """The positions of the calls that an earlier attempt has begun, and this one looks at."""
        if not self.context.claim.todo.attempts[-1].is_look:
            return set()
        turn = Transcript(self.context.memory.load(self.context.work)).open_turn
        return {position for position, _ in turn.unanswered()} if turn else set()

    def _run(self, call: Call) -> Result:
        has_begun = False

        def may_begin() -> bool:
            nonlocal has_begun
            has_begun = self._job.may_begin()
            return has_begun

        call.may_begin = may_begin
        self._job.calls.add(call)
        try:
            result = self._make_call(call)
        finally:
            self._job.calls.discard(call)
        # The loop discards a failure once it is stopped, and makes the call again on resuming.
        return result or Result("failed", error="the call was stopped", harmless=not has_begun)

    def _record_once_only_call(self, call: Call, name: str) -> str:
        """Record an at-most-once call before it is made, or refuse it if it was made before."""
        tool = call.tool.name
        digest = digest_of([tool, self._normalized_arguments(call)])
        record = self.context.storage.record_once_only_call(name, digest)
        match record.result:
            case "interrupted":
                raise EndAttempt(
                    retry_policy.at_most_once_refusal(self.context.claim, f'tool "{tool}"')
                )
            case "repeat":
                raise BriefrunError(
                    f"{tool} was already called with these arguments, and may not be repeated"
                )
        if put_off := save_before_call(self.context.attempt, record.owner):
            self.context.storage.record_once_only_call(name, digest, undo=True)
            raise EndAttempt(put_off)
        return digest

    def _normalized_arguments(self, call: Call) -> Any:
        """The arguments as the function receives them, so that 7 and "7" count as one call."""
        bound = call.tool.bind(call.args, call.ctx)
        try:
            given = inspect.signature(bound.func).bind(*bound.args, **bound.keywords)
            given.apply_defaults()
            values = {
                name: value
                for name, value in given.arguments.items()
                if value is not call.ctx and not isinstance(value, Resource)
            }
            return json.loads(
                encode_value(values, self.limits, "the arguments"), parse_float=_number
            )
        except (InputError, TypeError, ValueError):
            return call.args


def _number(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number
