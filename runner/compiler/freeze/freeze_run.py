"""Freezing a whole run."""

from collections.abc import Mapping

from runner.common.errors import ConflictError
from runner.common.settings import Limits
from runner.compiler.brief.printer import to_brief
from runner.compiler.freeze.ask_runs import AgentRun, as_agent_run
from runner.compiler.freeze.call_groups import does_work
from runner.compiler.freeze.freezer import Freezer
from runner.compiler.freeze.model_decisions import sentences_of
from runner.compiler.freeze.recording import Recording, calls_in
from runner.compiler.generate import tool_listing
from runner.compiler.generate.numbering import NumberedBrief, number_sentences
from runner.compiler.generate.second_reading import read_against, tools_in
from runner.compiler.loading import Compiled
from runner.compiler.model_requests import ModelRequester
from runner.compiler.review import Review
from runner.workflow import ToolSpec, Workflow, validate
from runner.workflow.one_off_tasks import ASK, Task

_CONTEXT = (
    "A model once worked this brief, and the workflow holds the calls that it made, in place of "
    "the brief's agent steps or prose. Values of that one occasion have become inputs, and steps "
    "may have been left to a model; neither is a finding. Above all, find what the model decided "
    "on that occasion, and the workflow would now do on every one."
)


def freeze(
    recording: Recording,
    tools: Mapping[str, ToolSpec],
    limits: Limits,
    requester: ModelRequester,
    name: str | None,
) -> Compiled:
    """No tool is run. The model is asked only where two sources held the same value."""
    run, workflow = recording.run, recording.workflow
    calls = {
        step: [call for call in calls_in(messages, tools) if does_work(call, tools)]
        for step, messages in recording.transcripts.items()
    }
    if not any(calls.values()):
        raise ConflictError(f"run {run} has nothing to freeze: no model called a tool in it")
    is_task = workflow.name == ASK
    if is_task:
        agent_run = as_agent_run(recording, tools, limits, name)
    else:
        agent_run = AgentRun(recording, calls, f"{workflow.goal}\n{workflow.instructions}", [])
    freezer = Freezer(
        agent_run.recording, tools, requester, agent_run.text, trusts_steps=not is_task
    )
    document = freezer.freeze(agent_run.calls) | ({"name": name} if name else {})
    frozen, warnings = validate(document, tools, limits), (*agent_run.warnings, *freezer.warnings)
    for step in (
        one for one in frozen.steps if one.worked_by_model and one.id in agent_run.by_model
    ):
        warnings += (f'A model wrote the text of step "{step.id}"; check that it suits any input.',)
    if frozen.steps == agent_run.recording.workflow.steps and not is_task:
        raise ConflictError("\n".join([f"no step of run {run} can be frozen.", *warnings]))
    return Compiled(frozen, agent_run.recording.brief, "freeze", warnings)


def review_frozen(
    recording: Recording, frozen: Workflow, tools: Mapping[str, ToolSpec], requester: ModelRequester
) -> Review:
    """The second reading, against what the model of that run was told to do."""
    if not requester.is_configured:
        return Review()
    if recording.workflow.name != ASK:
        text = to_brief(recording.workflow.model_copy(update={"notify": ()}))
        brief, frozen = number_sentences(text), frozen.model_copy(update={"notify": ()})
    else:
        brief = NumberedBrief()
        brief.add("", sentences_of(Task.model_validate(recording.input).task))
    listed = tool_listing.listed(tools_in(frozen, tools))
    findings = read_against(brief, frozen, listed, requester, _CONTEXT)
    return Review(sentences=brief.sentences, findings=findings)
