"""Checking the fields that say what follows a failure: `undo`, `onFailure` and `recovers`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from runner.common.errors import Fault
from runner.common.wording import quoted
from runner.workflow.graph import references_in
from runner.workflow.step import Step

if TYPE_CHECKING:
    from runner.workflow.validation import Checker


def failure_faults(step: Step, checker: "Checker") -> Iterator[Fault]:
    """Paths start within the step."""
    if undo := step.undo_step:
        yield from (replace(one, path=("undo", *one.path)) for one in undo.faults(checker))
        used = (key if name == "steps" else name for name, key in references_in(undo.args))
        if step.id in used:
            yield Fault(f'here its own result is "output", not {quoted(step.id)}', ("undo",))
        if step.repeat:
            yield Fault('is not for a step with "repeat", as each round has its effect', ("undo",))
        if step.always:
            yield Fault("is not for a clean-up, which runs after the undos", ("undo",))
    if step.on_failure:
        yield from _needs_that_may_not_have_ended(step, checker)
        if step.always:
            yield Fault("is not for a clean-up, which runs in any case", ("onFailure",))
        if not step.recovers and any(
            one.undo for one in (step, *checker.workflow.block(step).all_steps())
        ):
            yield Fault(
                "may be false only with no undo, since the step runs for each failure",
                ("recovers",),
            )
    elif not step.recovers:
        yield Fault('is for a step with "onFailure"', ("recovers",))


def _needs_that_may_not_have_ended(step: Step, checker: "Checker") -> Iterator[Fault]:
    """The step starts at the first failure, so all else that it needs must have ended by then."""
    needs, named = checker.graph.needs, step.on_failure or ()
    others = [need for need in needs.get(step.id, ()) if need not in named]
    for failing in (name for name in named if name in needs and others):
        earlier = checker.graph.ancestors(failing)
        for need in (need for need in others if need not in earlier):
            doubt = f"may not have ended when {quoted(failing)} fails"
            yield Fault(f"it needs step {quoted(need)}, which {doubt}", ("onFailure",))
