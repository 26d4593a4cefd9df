"""Freezing a whole run."""

from collections.abc import Mapping

from runner.compiler.asking import Asker
from runner.compiler.freezing.freezer import Freezer
from runner.compiler.freezing.pieces import does_work
from runner.compiler.freezing.recording import Recording, calls_in
from runner.compiler.freezing.tasks import Retold, retell
from runner.compiler.loading import Compiled
from runner.errors import ConflictError
from runner.settings import Limits
from runner.workflow import ToolSpec, validate


def freeze(
    recording: Recording,
    tools: Mapping[str, ToolSpec],
    limits: Limits,
    asker: Asker,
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
    is_task = workflow.steps[0].planning is not None
    if is_task:
        told = retell(recording, tools, limits, name)
    else:
        told = Retold(recording, calls, f"{workflow.goal}\n{workflow.instructions}", [])
    freezer = Freezer(told.recording, tools, asker, told.text, trusts_steps=not is_task)
    document = freezer.freeze(told.calls) | ({"name": name} if name else {})
    frozen, warnings = validate(document, tools, limits), (*told.warnings, *freezer.warnings)
    for step in (one for one in frozen.steps if one.is_agent and one.id in told.by_model):
        warnings += (f'A model wrote the text of step "{step.id}"; check that it suits any input.',)
    if frozen.steps == told.recording.workflow.steps and not is_task:
        raise ConflictError("\n".join([f"no step of run {run} can be frozen.", *warnings]))
    return Compiled(frozen, told.recording.brief, "freeze", warnings)
