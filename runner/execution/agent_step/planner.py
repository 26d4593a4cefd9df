"""The one call in which a model decides whether a task needs a plan, and writes it."""

from collections.abc import Iterable
from typing import Any

from runner.agent_loop import AgentError, TodoItem
from runner.agent_loop.tool_results import abridged
from runner.execution.agent_step.agent_context import AgentContext
from runner.tools import Tool
from runner.workflow import Planning
from runner.workflow.kinds.agent import AgentStep

DEFAULT_PROMPT = (
    "Plan the task as a short list of todos, in order. A todo's content says what to do. Its "
    "doneWhen is optional: a condition that someone could check, and never a time."
)
_MAY_SKIP = "If the task is trivial, taking one step at most, give an empty list."


def write_plan(
    context: AgentContext[AgentStep],
    planning: Planning,
    task: str,
    tools: Iterable[Tool],
    *,
    may_skip: bool,
) -> list[TodoItem]:
    offered = "\n".join(f"- {t.name}: {t.spec.summary}" for t in tools)
    system = [
        context.workflow.instructions,
        planning.prompt or DEFAULT_PROMPT,
        may_skip and _MAY_SKIP,
    ]
    try:
        answer = context.run_session(
            f"{context.work}:plan",
            f"Tools:\n{abridged(offered, 8000) or 'none'}\n\n{task}",
            system="\n\n".join(part for part in system if part),
            output_schema=_schema(0 if may_skip else 1, planning.max_steps),
        )
    except AgentError as error:
        message = f"no plan could be made, as {error}. The mode direct needs none."
        raise AgentError(message, error.reason) from None
    return [
        TodoItem(id=str(n), content=todo["content"], done_when=todo.get("doneWhen") or None)
        for n, todo in enumerate(answer.output["todos"], 1)
    ]


def _schema(fewest: int, most: int) -> dict[str, Any]:
    text = {"type": "string", "maxLength": 1000}
    todo = {
        "type": "object",
        "properties": {"content": {**text, "minLength": 1}, "doneWhen": text},
        "required": ["content"],
        "additionalProperties": False,
    }
    todos = {"type": "array", "items": todo, "minItems": fewest, "maxItems": most}
    return {
        "type": "object",
        "properties": {"todos": todos},
        "required": ["todos"],
        "additionalProperties": False,
    }
