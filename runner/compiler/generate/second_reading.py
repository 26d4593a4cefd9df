"""A request that reads a workflow against its brief, and knows nothing of the writing."""

from collections.abc import Mapping, Sequence
from typing import get_args

from runner.common.errors import CompileError
from runner.compiler.brief.printer import to_brief
from runner.compiler.generate import catalogue
from runner.compiler.generate.numbering import NumberedBrief
from runner.compiler.model_requests import Asker, object_of, one_of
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
    brief: NumberedBrief, workflow: Workflow, tools: str, asker: Asker, circumstances: str = ""
) -> list[Finding]:
    """`tools` is their list. A reading that fails is itself a finding, so nothing passes unread."""
    parts = [f"# The brief\n\n{brief.text}", circumstances, f"# The workflow\n\n{_code(workflow)}"]
    turns = [tools, catalogue.READY, "\n\n".join(filter(None, parts))]
    try:
        answer = asker.ask(prompt("reading"), turns, _KEYS, "a second reading")
    except (CompileError, ModelError) as error:
        return [Finding(kind="unread", problem=f"The second reading failed: {error}")]
    return [Finding.model_validate(one) for one in answer["findings"]]


def tools_in(workflow: Workflow, tools: Mapping[str, ToolSpec]) -> Sequence[ToolSpec]:
    used = {name for step in workflow.steps for name in step.tools_in(workflow)}
    return [spec for name, spec in tools.items() if name in used]


def _code(workflow: Workflow) -> str:
    """Without the descriptions, which say what the writer meant and not what a step does."""
    steps = tuple(
        s if s.worked_by_model else s.model_copy(update={"content": ""}) for s in workflow.steps
    )
    notices = (
        f"It notifies {shown(one.target[1])} on: {', '.join(one.on)}\n" for one in workflow.notify
    )
    bare = workflow.model_copy(update={"goal": "", "steps": steps, "notify": ()})
    return to_brief(bare) + "".join(notices)
