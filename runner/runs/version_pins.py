"""Choosing the version of each sub-workflow that a run will call, at any depth."""

from collections.abc import Iterable, Iterator, Mapping

from runner.common.errors import ConflictError, InputError
from runner.common.wording import choices, quoted
from runner.runs.stores import Stores
from runner.workflow import Step, Workflow
from runner.workflow.arguments import splices_across


def pin_versions(
    workflow: Workflow, stores: Stores, kept: Mapping[str, int] | None = None
) -> dict[str, int]:
    """Pin each reference to its current version, or to the one in `kept`, and check every call."""
    pins, children, pending = dict[str, int](), dict[str, Workflow](), [workflow]
    for parent in pending:
        for step in parent.all_steps():
            if (reference := step.sub_workflow) is None:
                continue
            try:
                is_new = reference not in pins
                number = (
                    pins.get(reference)
                    or (kept or {}).get(reference)
                    or _current(reference, stores)
                )
                pins[reference], child = number, pinned_workflow(reference, number, stores)
                check_call(step, child)
            except InputError as error:
                raise InputError(f"step {quoted(step.id)} of {parent.name}: {error}") from None
            children[reference] = child
            pending += [child] if is_new else []
    _check_undos([workflow, *children.values()], children)
    _check_splices(workflow, children, stores.settings.max_depth)
    return pins


def pinned_workflow(reference: str, number: int, stores: Stores) -> Workflow:
    return stores.versions.workflow(reference.partition("@")[0], number)


def with_subworkflows(
    workflow: Workflow, pins: Mapping[str, int], stores: Stores
) -> Iterator[Workflow]:
    yield workflow
    yield from (pinned_workflow(reference, number, stores) for reference, number in pins.items())


def _current(reference: str, stores: Stores) -> int:
    version = stores.versions.find(reference)
    if version.retired:
        raise ConflictError(f"the workflow {version.name} was removed; first add it again")
    if version.status != "approved":
        state = "is a draft" if version.status == "draft" else "was rejected"
        raise ConflictError(f"{version} {state}; first `briefrun workflow approve {version}`")
    return version.version


def _check_undos(workflows: Iterable[Workflow], children: Mapping[str, Workflow]) -> None:
    """A step keeps only its latest child run, so the earlier ones could not be undone."""
    for workflow in workflows:
        for step in workflow.all_steps():
            if (
                step.sub_workflow
                and (step.repeat or not step.recovers)
                and _has_undos(step.sub_workflow, children, set())
            ):
                raise InputError(
                    f"step {quoted(step.id)} of {workflow.name}: {step.sub_workflow} has steps "
                    "with an undo, so it cannot be run with repeat or with recovers: false"
                )


def _has_undos(reference: str, children: Mapping[str, Workflow], seen: set[str]) -> bool:
    seen.add(reference)
    return any(
        step.undo
        or (
            step.sub_workflow
            and step.sub_workflow not in seen
            and _has_undos(step.sub_workflow, children, seen)
        )
        for step in children[reference].all_steps()
    )


def _check_splices(workflow: Workflow, children: Mapping[str, Workflow], max_depth: int) -> None:
    """Validation sees one workflow at a time, so it misses a text that one passes to another."""
    for owner, step, argument, refusal in splices_across(workflow, children, max_depth):
        caller = "" if owner is workflow else f", as {workflow.name} calls it"
        where = f"step {quoted(step.id)} of {owner.name}{caller}"
        raise InputError(f"{where}: argument {quoted(argument)}: {refusal}")


def check_call(step: Step, child: Workflow) -> None:
    if (inputs := child.inputs) is None:
        return
    for name in (name for name in step.args if name not in inputs):
        raise InputError(
            f"{child.name} has no input {quoted(name)}.{choices(name, inputs, 'Inputs')}"
        )
    for name in (name for name, schema in inputs.items() if "default" not in schema):
        if name not in step.args:
            raise InputError(f"{child.name} needs its input {quoted(name)}")
