"""A one-off task as a workflow: one agent step, which has `planning`."""

import json
import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from runner.common.errors import InputError, NotFoundError
from runner.common.wording import choices, quoted
from runner.workflow.toolspec import ToolSpec

ASK = "briefrun.ask"
ANSWER = "answer"
MODES = ("direct", "plan", "plan-direct")

TASK_INPUTS: dict[str, dict[str, Any]] = {
    "task": {"type": "string", "pattern": r"\S"},
    "values": {"type": "object", "default": None},
    "history": {"type": "array", "default": []},
    "plan": {"type": "array", "default": []},
    "scratchpad": {"type": "string", "default": ""},
}


def check_name(name: str, kind: str) -> str:
    """The rule for naming a mode, a conversation or a session."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise InputError(
            f"{quoted(name)} cannot name a {kind}: use up to 64 letters, digits and _ . -"
        )
    return name


class Task(BaseModel):
    """The input of such a workflow. The last three are what a conversation carries along."""

    task: str
    values: dict[str, Any] | None = None
    history: list[dict[str, Any]] = []
    plan: list[dict[str, Any]] = []
    scratchpad: str = ""

    @property
    def text(self) -> str:
        """The task as the model is given it."""
        values = json.dumps(self.values, ensure_ascii=False)
        return f"{self.task}\n\nInput:\n{values}" if self.values else self.task

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.model_validate(json.loads(text))


class AskOptions(BaseModel):
    """How a task is worked. A named mode is a set of these."""

    model_config = ConfigDict(
        defer_build=True,
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
    )

    mode: str = "plan"
    require_approval: bool = False
    max_steps: int = 20
    max_turns: int = 50
    system: str = ""
    planning_prompt: str = ""
    allow_tools: list[str] | None = None
    block_tools: list[str] = []
    no_tools: bool = False
    progress: bool = True

    def overlaid(self, options: Mapping[str, Any]) -> "AskOptions":
        """These options with others on top. `None` counts as not given."""
        given = {name: value for name, value in options.items() if value is not None}
        try:
            return AskOptions.model_validate(self.model_dump() | given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"the option {fault['loc'][0]}: {fault['msg']}") from None

    def document(self, tools: Mapping[str, ToolSpec]) -> dict[str, Any]:
        planning = {
            "mode": self.mode,
            "maxSteps": self.max_steps,
            "prompt": self.planning_prompt,
            "requireApproval": self.require_approval,
            "progress": self.progress,
        }
        step = {"id": ANSWER, "content": "Do the task.", "maxTurns": self.max_turns}
        return {
            "name": ASK,
            "instructions": self.system,
            "toolNames": self._tool_names(tools),
            "inputs": TASK_INPUTS,
            "steps": [{**step, "planning": planning}],
        }

    def _tool_names(self, tools: Mapping[str, ToolSpec]) -> list[str]:
        own = {name for name, spec in tools.items() if not spec.is_built_in}
        allowed = own if self.allow_tools is None else _meant(self.allow_tools, tools)
        return [] if self.no_tools else sorted(allowed - _meant(self.block_tools, tools))


def _meant(words: list[str], tools: Mapping[str, ToolSpec]) -> set[str]:
    """The tools with these names or categories. A typo is an error, or it would unblock a tool."""
    known = {word for spec in tools.values() for word in (spec.name, spec.category) if word}
    for word in words:
        if word not in known:
            hint = choices(word, sorted(known), "Known")
            raise NotFoundError(f"no tool or category {quoted(word)}.{hint}")
    return {spec.name for spec in tools.values() if spec.name in words or spec.category in words}
