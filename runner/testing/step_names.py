"""The names by which a test refers to steps, items and undos."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from runner.common.errors import InputError, NotFoundError
from runner.common.wording import choices, quoted
from runner.sandbox.simulated_worker import without_indexes
from runner.workflow import Step, Workflow

T = TypeVar("T")

_LAST_STEP = re.compile(r"[^.]+(\.\d+)?(\.undo)?$")


def names_of(path: str) -> list[str]:
    """The names that fit a path such as `each.3.pay`, the most exact first."""
    own = found[0] if (found := _LAST_STEP.search(path)) else path
    item = [own] if own != without_indexes(own) else []
    return [*dict.fromkeys([path, *item, without_indexes(path), without_indexes(own)])]


def given_for(path: str, given: Mapping[str, T]) -> T | None:
    return next((given[name] for name in names_of(path) if name in given), None)


class KnownSteps:
    """The steps of all the workflows that a test has used."""

    def __init__(self) -> None:
        self._steps: dict[str, list[Step]] = {}

    def __iter__(self) -> Iterator[Step]:
        return (step for steps in self._steps.values() for step in steps)

    def learn(self, workflow: Workflow, sub_workflows: Mapping[str, Workflow]) -> None:
        def visit(steps: tuple[Step, ...], prefix: str, above: tuple[str, ...]) -> None:
            for step in steps:
                for one in filter(None, [step, step.undo_step]):
                    for name in {one.id, prefix + one.id}:
                        self._steps.setdefault(name, []).append(one)
                visit(step.inner_steps, f"{prefix}{step.id}.", above)
                if (child := step.sub_workflow or "") in sub_workflows and child not in above:
                    visit(sub_workflows[child].steps, f"{prefix}{step.id}.", (*above, child))

        visit(workflow.steps, "", ())

    def check(self, name: str, what: str, fits: Callable[[Step], object]) -> None:
        """`what` describes the steps that `fits` accepts, as in "an approval"."""
        if not (steps := self._steps.get(without_indexes(name))):
            hint = choices(name, self._steps, "Steps")
            raise NotFoundError(f"the test names the step {quoted(name)}, and there is none.{hint}")
        if not any(map(fits, steps)):
            raise InputError(f"the test takes the step {quoted(name)} for {what}, which it is not")
        parts = name.split(".")
        for position, part in enumerate(parts):
            owners = self._steps.get(without_indexes(".".join(parts[:position])), [])
            if part.isdecimal() and not any(owner.has_items for owner in owners):
                raise NotFoundError(f"{quoted(name)} names an item of a step that has no forEach")
