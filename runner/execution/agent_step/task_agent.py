"""An agent step that is a whole task, as `ask` starts it. The model plans, and follows its plan."""

from functools import cached_property
from typing import Any

from runner.agent_loop import (
    MAX_RETRIES,
    TodoItem,
    format_todo_list,
    scratchpad_tools,
    todo_list_tools,
)
from runner.agent_loop.stored_state import StoredScratchpad
from runner.agent_loop.tool_results import abridged
from runner.common.errors import BriefrunError, InputError
from runner.common.text import storable
from runner.execution import retry_policy
from runner.execution.agent_step.base_agent import FAIL_STEP, BaseAgent
from runner.execution.agent_step.delegation import start_or_follow
from runner.execution.agent_step.judge import LONGEST_EVIDENCE, objection
from runner.execution.agent_step.model_job import EndAttempt
from runner.execution.agent_step.planner import write_plan
from runner.execution.agent_step.subtasks import PlanTodos, Subtasks
from runner.execution.calls.call import Result
from runner.execution.lease import retry_until_reachable
from runner.llm import Message, ToolCall
from runner.state.hash_storage import Write
from runner.state.snapshot import Header
from runner.tools import Tool
from runner.workflow import Planning, encode_value
from runner.workflow.one_off_tasks import Task
from runner.workflow.values import digest_of

_KEEP_THE_LIST = (
    "Work through your to-do list, and keep it current with todo_update. Answer only when no todo "
    "is open; cancel any that is no longer needed."
)
_ADVICE = "Here is a plan, as advice. Make independent tool calls together, and then answer."


def delegate(task: str) -> Task:
    """Have another worker do a subtask, and get its answer. It knows only this text."""
    if not task.strip():
        raise InputError("the task is empty")
    return Task(task=task)  # `TaskAgent.call` takes it from here.


DELEGATE = Tool.from_function(delegate)


class TaskAgent(BaseAgent):
    _has_todo_list = False

    @cached_property
    def _task(self) -> Task:
        return Task.from_json(self.context.storage.read("input")[0] or "{}")

    @cached_property
    def _planning(self) -> Planning:
        # A delegated task is a part of a plan that has been made, and approved if need be.
        delegated = Header.model_validate_json(self.context.storage.read("run")[0] or "").parent
        return Planning(mode="direct") if delegated else self.context.step.planning or Planning()

    @cached_property
    def _todos(self) -> PlanTodos:
        subtasks = Subtasks(self.context.storage, self.context.step, self.context.work)
        return PlanTodos(subtasks, self._planning.max_steps)

    def work(self) -> Any:
        context, mode = self.context, self._planning.mode
        plan = [] if mode == "direct" else self._plan()
        if not context.has_begun(context.work):
            self._prepare(plan)
        note = self._approval_note(plan) if self._planning.require_approval else ""

        system, built_in = [context.workflow.instructions], [FAIL_STEP] if self.user_tools else []
        if mode == "plan" and (plan or any(map(_is_unfinished, self._earlier_todos()))):
            self._has_todo_list = True
            pad = StoredScratchpad(context.storage)
            built_in = [*todo_list_tools(self._todos), *scratchpad_tools(pad), DELEGATE, FAIL_STEP]
            system.append(_KEEP_THE_LIST)
        elif plan:
            system.append(f"{_ADVICE}\n{_numbered(plan)}")
        return context.run_session(
            context.work,
            self._task.text + note,
            system="\n\n".join(filter(None, system)),
            tools=self.beside_user_tools(built_in),
            **self.loop_options(),
        ).output

    def reminder(self) -> str | None:
        return format_todo_list(self._todos.items()) if self._has_todo_list else None

    def review(self, answer: str) -> str | None:
        items = self._todos.items() if self._has_todo_list else []
        if unfinished := [item.id for item in items if _is_unfinished(item)]:
            return f"These todos are still open: {', '.join(unfinished)}. Do them, or cancel them."
        for item in items:
            if reason := self._unmet(item, answer):
                self._todos.update(item.id, status="failed")
                return f'Todo {item.id} is not done, as "{item.done_when}" is unmet: {reason}'
        return super().review(answer)

    def call(self, tool: Tool, args: dict[str, Any], call: ToolCall, position: str) -> Any:
        result = super().call(tool, args, call, position)
        return self._delegate(result, position) if tool is DELEGATE else result

    def _delegate(self, task: Task, position: str) -> Any:
        input = encode_value(task.model_dump(), self.limits, "the subtask")
        most = self._planning.max_steps
        call = f"{self.context.work}:{position}"
        found = retry_until_reachable(
            lambda: start_or_follow(self.context.attempt, call, input, most)
        )
        match found.status:
            case "done":
                return self.context.mask_guard.show_json(found.output)
            case "running":
                # The call is left without a result, and is made again once the child has ended.
                raise EndAttempt(Result("waiting", reason="child"))
            case "failed" if found.reason == "at_most_once":
                raise EndAttempt(
                    retry_policy.at_most_once_refusal(self.context.claim, "a delegated run's tool")
                )
            case "too_many":
                raise BriefrunError(f"at most {most} subtasks may be delegated at a time")
        raise BriefrunError(f"the subtask ended as {found.status}. {found.error or ''}".strip())

    def _plan(self) -> list[TodoItem]:
        task, planning = self._task, self._planning
        earlier = "\n".join(f"{said['role']}: {said['content']}" for said in task.history)
        parts = {
            "Conversation so far": abridged(earlier, 4000),
            "Todos so far": format_todo_list(self._earlier_todos()) if task.plan else "",
            "Task": task.text,
        }
        prompt = "\n\n".join(f"{heading}:\n{text}" for heading, text in parts.items() if text)
        may_skip = planning.mode == "plan" and not planning.require_approval
        return write_plan(
            self.context, planning, prompt, self.user_tools.values(), may_skip=may_skip
        )

    def _earlier_todos(self) -> list[TodoItem]:
        return [TodoItem.model_validate(item) for item in self._task.plan]

    def _prepare(self, plan: list[TodoItem]) -> None:
        """Set up the conversation, the to-do list and the scratchpad. It is safe to repeat."""
        context, task, mode = self.context, self._task, self._planning.mode
        if mode != "direct" and not context.storage.read(mark := f"planned:{context.work}")[0]:
            step, todos = {"id": context.step.id}, [item.model_dump() for item in plan]
            events = [("plan_decision", {**step, "planned": bool(plan)})]
            events += [("plan_created", {**step, "todos": todos})] if plan else []
            context.storage.write(Write({mark: "1"}, events))
        items = plan if plan and mode == "plan" else self._earlier_todos()
        if items and not self._todos.items():
            self._todos.change(lambda _: items)
        if task.scratchpad:
            StoredScratchpad(context.storage).write(task.scratchpad)
        for said in task.history[len(context.memory.load(context.work)) :]:
            context.memory.append(context.work, Message.model_validate(said))

    def _approval_note(self, plan: list[TodoItem]) -> str:
        todo = self.context.claim.todo
        if not (todo.approval and todo.approval.generation == todo.generation):
            question = storable(f"Go ahead with this plan?\n{_numbered(plan)}")
            raise EndAttempt(Result("waiting", reason="approval", question=question))
        note = todo.approval.note
        return f"\n\nThe plan was approved with this note: {note}" if note else ""

    def _unmet(self, item: TodoItem, answer: str) -> str | None:
        context = self.context
        mark = f"met:{context.work}:{digest_of([item.id, item.done_when])[:16]}"
        is_checked = item.model_dump() in self._task.plan or context.storage.read(mark)[0]
        if item.status != "done" or not item.done_when or is_checked:
            return None
        messages = context.memory.load(context.work)
        results = {message.tool_call_id: message for message in messages}
        calls = "\n".join(
            f"{call.name}({abridged(call.arguments, 1000)}) gave {abridged(result.content, 1000)}"
            for message in messages
            for call in message.tool_calls
            if (result := results.get(call.id)) and call.name in (*self.user_tools, DELEGATE.name)
        )
        evidence = (
            f"The todo: {item.content}\n\nTool calls:\n{calls or 'none'}\n\nAnswer:\n{answer}"
        )
        reason = objection(context, item.done_when, abridged(evidence, LONGEST_EVIDENCE))
        if reason is None:
            context.storage.write(Write({mark: "1"}))
        return reason


def _is_unfinished(item: TodoItem) -> bool:
    """A todo that has failed for good is finished. The answer is expected to mention it."""
    return item.is_open or (item.status == "failed" and item.retries < MAX_RETRIES)


def _numbered(plan: list[TodoItem]) -> str:
    return "\n".join(
        f"{item.id}. {item.content}" + (f" (done when: {item.done_when})" if item.done_when else "")
        for item in plan
    )
