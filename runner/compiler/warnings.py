"""What a person should know before approving a workflow."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from runner.common.wording import listing, quoted
from runner.workflow import Graph, Step, ToolSpec, Workflow
from runner.workflow.graph import references_in


class Remark(NamedTuple):
    about: str
    """The id of a step or of its undo, or the name of an input."""
    text: str


def for_workflow(workflow: Workflow, tools: Mapping[str, ToolSpec]) -> Iterator[str]:
    return (one.text for one in (*on_the_whole(workflow, tools), *on_steps(workflow, tools)))


def on_the_whole(workflow: Workflow, tools: Mapping[str, ToolSpec]) -> Iterator[Remark]:
    """Those that can be judged only once all the steps are written."""
    reading = {name for name, spec in tools.items() if spec.side_effects is False}
    yield from _unused_results(workflow, reading)
    yield from _unused_inputs(workflow)
    yield from _failures_that_undo_nothing(workflow)


def on_steps(workflow: Workflow, tools: Mapping[str, ToolSpec]) -> Iterator[Remark]:
    changing = {name for name, spec in tools.items() if spec.may_change_things}

    def traits(step: Step) -> Iterator[str]:
        if step.needs_model:
            yield "calls a model on every run"
        if used := sorted(changing.intersection(step.tools_in(workflow))):
            verb = "may call" if step.worked_by_model else "calls"
            yield f"{verb} {listing(used)}, which may have side effects"
        if step.waits_for == "event" and step.kind in tools:
            yield "waits for an event. To call your tool instead, name its arguments"
        for key in dict.fromkeys(
            key for name, key in references_in(step.templates | {"undo": None}) if name == "secrets"
        ):
            yield f"uses the secret {key}"

    for step in workflow.all_steps():
        yield from (Remark(step.id, f"Step {quoted(step.id)} {one}.") for one in traits(step))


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


def _failures_that_undo_nothing(workflow: Workflow) -> Iterator[Remark]:
    steps = list(workflow.all_steps())
    if not any(step.undo or step.sub_workflow for step in steps):
        for step in (step for step in steps if step.on_error == "undo"):
            text = f"Step {quoted(step.id)} has onError: undo, but no step has an undo."
            yield Remark(step.id, text)


def _unused_results(workflow: Workflow, reading: set[str]) -> Iterator[Remark]:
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
            yield Remark(step.id, f"The result of step {quoted(step.id)} is not used.")
        if step.inner_steps:
            yield from _unused_results(workflow.block(step), reading)


def _unused_inputs(workflow: Workflow) -> Iterator[Remark]:
    templated = [step.templates for step in workflow.steps]
    templated.append({"key": workflow.concurrency and workflow.concurrency.key})
    names = {
        key if name == "input" else name
        for name, key in references_in([templated, workflow.output])
    }
    if None not in names and not any(step.worked_by_model for step in workflow.steps):
        yield from (
            Remark(one, f"The input {quoted(one)} is not used.")
            for one in workflow.inputs or ()
            if one not in names
        )
