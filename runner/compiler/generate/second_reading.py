"""The second reading: a separate request that compares a workflow with its brief."""

from collections.abc import Mapping, Sequence
from typing import get_args

from runner.common.errors import CompileError
from runner.compiler.brief.printer import to_brief
from runner.compiler.generate import tool_listing
from runner.compiler.generate.numbering import NumberedBrief
from runner.compiler.model_requests import ModelRequester, object_of, one_of
from runner.compiler.reference import prompt
from runner.compiler.review import Finding, FindingKind
from runner.llm import ModelError
from runner.workflow import ToolSpec, Workflow
from runner.workflow.notify_targets import shown

_FINDING = {
    "kind": one_of(get_args(FindingKind)),
    "sentence": {"type": ["integer", "null"]},
    "step": {"type": ["string", "null"], "maxLength": 128},
    "problem": {"type": "string", "maxLength": 600},
}
_KEYS = {"findings": {"type": "array", "items": object_of(_FINDING), "maxItems": 30}}


def read_against(
    brief: NumberedBrief,
    workflow: Workflow,
    tools: str,
    requester: ModelRequester,
    context: str = "",
) -> list[Finding]:
    """`tools` is their listing as text. If the request fails, that is itself a finding."""
    parts = [f"# The brief\n\n{brief.text}", context, f"# The workflow\n\n{_code(workflow)}"]
    turns = [tools, tool_listing.READY, "\n\n".join(filter(None, parts))]
    try:
        answer = requester.ask(prompt("reading"), turns, _KEYS, "a second reading")
    except (CompileError, ModelError) as error:
        return [Finding(kind="unread", problem=f"The second reading failed: {error}")]
    return [Finding.model_validate(one) for one in answer["findings"]]


def tools_in(workflow: Workflow, tools: Mapping[str, ToolSpec]) -> Sequence[ToolSpec]:
    used = workflow.tools_used()
    return [spec for name, spec in tools.items() if name in used]


def _code(workflow: Workflow) -> str:
    """The workflow without descriptions, which say what was meant and not what a step does."""
    steps = tuple(step.without_descriptions() for step in workflow.steps)
    notices = (
        f"It notifies {shown(one.target[1])} on: {', '.join(one.on)}\n" for one in workflow.notify
    )
    bare = workflow.model_copy(update={"goal": "", "steps": steps, "notify": ()})
    return to_brief(bare) + "".join(notices)
