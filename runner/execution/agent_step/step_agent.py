"""An agent step in a workflow. The model does this one step, and cannot change the order."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from runner.agent_loop import format_todo_list, scratchpad_tools, todo_list_tools
from runner.agent_loop.stored_state import StoredScratchpad
from runner.agent_loop.tool_results import excerpt
from runner.common.copied_masks import masks_added
from runner.common.masking import MASK
from runner.common.references import decode
from runner.execution.agent_step.base_agent import FAIL_STEP, BaseAgent
from runner.execution.agent_step.subtasks import Subtasks, WorkflowTodos
from runner.execution.repeat_rounds import previous_output
from runner.state.finished_calls import FinishedCalls
from runner.state.plan import Plan
from runner.state.run_views import time_of
from runner.workflow import Graph

LONGEST_INPUT = 16_000
LONGEST_RESULT = 8_000
LONGEST_RESULTS = 24_000
MOST_RESULTS = 30

_ROLE = (
    "You do one step of a workflow. The other steps are done for you: never do their work. "
    "When your step is done, answer with its result."
)


class StepAgent(BaseAgent):
    @cached_property
    def _todos(self) -> WorkflowTodos:
        context = self.context
        subtasks = Subtasks(context.storage, context.step, context.work)
        return WorkflowTodos(context.storage, context.workflow, subtasks, context.work)

    def work(self) -> Any:
        context, pad = self.context, StoredScratchpad(self.context.storage)
        planning = [tool for tool in todo_list_tools(self._todos) if tool.name != "todo_clear"]
        tools = self.beside_user_tools([*planning, *scratchpad_tools(pad), FAIL_STEP])
        # A server can enforce a schema only when the request offers no tools.
        only_answers = context.step.tool_names == () and context.step.output_schema is not None
        return context.run_session(
            context.work,
            "" if context.has_begun(context.work) else self._prompt(pad.read()),
            system="\n\n".join(filter(None, [context.workflow.instructions, _ROLE])),
            tools=[] if only_answers else tools,
            **self.loop_options(),
        ).output

    def review(self, answer: str) -> str | None:
        if self._todos.claimed_status == "failed":
            self._todos.forget_claim()
            self.declare_failed(answer)
        return super().review(answer)

    def _prompt(self, scratchpad: str) -> str:
        context = self.context
        step, claim = context.step, context.claim
        parts = {
            "Goal": context.workflow.goal,
            "Steps": format_todo_list(self._todos.items()) if context.workflow.steps[1:] else "",
            "Input": self._shared_by_items("input", self._input),
            "Results of earlier steps": self._shared_by_items("results", self._earlier_results),
            "Your result in the round before": self._previous(),
            "Scratchpad": scratchpad,
            "Your result must meet this": "\n".join(filter(None, [step.done_when, step.judge])),
            "Tools for the work (the others only keep notes)": ", ".join(self.user_tools),
            f'Do only step "{step.id}"': step.content,
        }
        if item := claim.item:
            heading = f"Do it for this one item only (number {item.index + 1} of {item.total})"
            value = context.mask_guard.show_json(item.value)
            parts[heading] = excerpt(value, LONGEST_INPUT) or '""'
        return "\n\n".join(f"{heading}:\n{text}" for heading, text in parts.items() if text)

    def _shared_by_items(self, name: str, build: Callable[[set[str]], str]) -> str:
        """A part of the prompt that is built once for all the items of a step."""

        def build_with_masks() -> tuple[str, set[str]]:
            masks = set[str]()
            return build(masks), masks

        text, masks = self.context.item_cache.once(self.context.claim, name, build_with_masks)
        self.context.mask_guard.record(masks if MASK in text else set())
        return text

    def _read(self, text: str | None, masks: set[str]) -> Any:
        """Mask stored JSON before it is cut to size, or a part of a secret might be left."""
        shown = json.loads(self.context.secrets.mask_json(text or "null"))
        masks |= masks_added(decode(text or "null"), shown)
        return shown

    def _input(self, masks: set[str]) -> str:
        input = self._read(self.context.storage.read("input")[0], masks)
        return "" if input in (None, {}) else excerpt(input, LONGEST_INPUT)

    def _previous(self) -> str:
        context = self.context
        output = context.mask_guard.show_json(previous_output(context.claim, context.storage))
        return excerpt(output, LONGEST_RESULT) if context.claim.todo.rounds else ""

    def _earlier_results(self, masks: set[str]) -> str:
        """The results of the latest steps before this one, as many as fit."""
        context, read = self.context, self.context.storage.read
        earlier = Graph(context.workflow).ancestors(context.claim.workflow_step)
        latest = earlier[-MOST_RESULTS:]
        claim = context.claim
        time = time_of(claim.scheduled_for, claim.created_at)
        finished = FinishedCalls(Plan(context.workflow), claim.run, time, read, context.secrets)
        for_clean_up = finished.outputs(latest) if context.step.always else {}
        lines: list[str] = []
        for name in reversed(latest):
            output = self._read(for_clean_up.get(name) or read(f"output:{name}")[0], masks)
            line = f"- {name}: {excerpt(output, LONGEST_RESULT)}"
            if sum(map(len, lines)) + len(line) > LONGEST_RESULTS:
                break
            lines.insert(0, line)
        if left_out := len(earlier) - len(lines):
            lines.insert(0, f"({left_out} earlier results are left out.)")
        return "\n".join(lines)
