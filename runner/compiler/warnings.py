"""What a person should know before approving a workflow."""

from collections.abc import Iterator, Mapping

from runner.common.wording import listing, quoted
from runner.workflow import Graph, ToolSpec, Workflow
from runner.workflow.graph import references_in


def for_workflow(workflow: Workflow, tools: Mapping[str, ToolSpec]) -> Iterator[str]:
    changing = {name for name, spec in tools.items() if spec.may_change_things}
    reading = {name for name, spec in tools.items() if spec.side_effects is False}
    yield from _unused_results(workflow, reading)
    yield from _unused_inputs(workflow)
    yield from _failures_that_undo_nothing(workflow)
    for step in workflow.all_steps():
        subject = f"Step {quoted(step.id)}"
        if step.needs_model:
            yield f"{subject} calls a model on every run."
        if used := sorted(changing.intersection(step.tools_in(workflow))):
            verb = "may call" if step.worked_by_model else "calls"
            yield f"{subject} {verb} {listing(used)}, which may have side effects."
        if step.waits_for == "event" and step.kind in tools:
            yield f"{subject} waits for an event. To call your tool instead, name its arguments."
        for key in dict.fromkeys(
            key for name, key in references_in(step.templates | {"undo": None}) if name == "secrets"
        ):
            yield f"{subject} uses the secret {key}."


def new_constants(before: Workflow, after: Workflow) -> Iterator[str]:
    """A repair that is right for the run that failed may be wrong for the next."""
    earlier = {step.id: step.args for step in before.all_steps()}
    for step in after.all_steps():
        for name, value in step.args.items():
            old = earlier.get(step.id, {}).get(name)
            if any(references_in(old)) and not any(references_in(value)):
                yield (
                    f"Step {quoted(step.id)} would give every run the {name} {value!r}, "
                    f"in place of {old}."
                )


def _failures_that_undo_nothing(workflow: Workflow) -> Iterator[str]:
    steps = list(workflow.all_steps())
    if not any(step.undo or step.sub_workflow for step in steps):
        for step in (step for step in steps if step.on_error == "undo"):
            yield f"Step {quoted(step.id)} has onError: undo, but no step has an undo."


def _unused_results(workflow: Workflow, reading: set[str]) -> Iterator[str]:
    """Warn of unused results, which often point to a wrong argument elsewhere.

    An agent step counts as reading everything. A tool is reported only if it declares that it has
    no side effects, since any other may be called for its effect alone.
    """
    graph, agents = Graph(workflow), [step.id for step in workflow.steps if step.worked_by_model]
    read = {name for names in (*graph.reads.values(), graph.output_reads) for name in names}
    read.update(*map(graph.ancestors, agents[-20:]))
    read.update(*(step.on_failure or () for step in workflow.steps))
    for step in workflow.steps:
        only_gives = step.tool in reading or step.result_template is not None
        if only_gives and step.id not in read and not (step.done_when or step.repeat):
            yield f"The result of step {quoted(step.id)} is not used."
        if step.inner_steps:
            yield from _unused_results(workflow.block(step), reading)


def _unused_inputs(workflow: Workflow) -> Iterator[str]:
    templated = [step.templates for step in workflow.steps]
    templated.append({"key": workflow.concurrency and workflow.concurrency.key})
    names = {
        key if name == "input" else name
        for name, key in references_in([templated, workflow.output])
    }
    if None not in names and not any(step.worked_by_model for step in workflow.steps):
        yield from (
            f"The input {quoted(one)} is not used."
            for one in workflow.inputs or ()
            if one not in names
        )
