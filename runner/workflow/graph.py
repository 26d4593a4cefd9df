"""Which step waits for which."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runner.workflow.names import is_block
from runner.workflow.step import default_needs
from runner.workflow.templates import Reference, TemplateError, parse, templates_in

if TYPE_CHECKING:
    from runner.workflow.document import Workflow


class Graph:
    """The dependencies of a workflow's steps. It ignores faults, which `validate` reports."""

    def __init__(self, workflow: "Workflow") -> None:
        dependents: dict[str, list[str]] = {step.id: [] for step in workflow.steps}
        self._steps = {step.id: step for step in workflow.steps}
        input_names = {"input", *(workflow.inputs or ())}

        def steps_among(references: list[Reference]) -> tuple[str, ...]:
            names = (key if name == "steps" else name for name, key in references)
            return tuple(dict.fromkeys(name for name in names if name and name in dependents))

        def reads_input(references: list[Reference]) -> bool:
            """All that a block sees from outside is in its input."""
            return is_block(workflow.name) or any(name in input_names for name, _ in references)

        self.needs: dict[str, tuple[str, ...]] = {}
        """The steps that must end before each one starts."""
        self.reads: dict[str, tuple[str, ...]] = {}
        """The steps whose output each one's templates use."""
        self.item_reads: dict[str, tuple[str, ...]] = {}
        """What each item of a `forEach` step uses: the outputs of steps, and perhaps "input"."""
        reading_input = set()
        for step, before in zip(workflow.steps, default_needs(workflow.steps), strict=True):
            if step.id in self.needs:
                continue
            references = list(references_in(step.templates))
            written = (before if step.needs is None else step.needs) + (step.on_failure or ())
            self.reads[step.id] = steps_among(references)
            self.needs[step.id] = tuple(
                need for need in dict.fromkeys(written + self.reads[step.id]) if need in dependents
            )
            for need in self.needs[step.id]:
                dependents[need].append(step.id)
            if reads_input(references):
                reading_input.add(step.id)
            if step.has_items:
                used = list(references_in(step.call_templates))
                input = ("input",) if reads_input(used) else ()
                self.item_reads[step.id] = steps_among(used) + input

        self.dependents = {name: tuple(waiting) for name, waiting in dependents.items()}
        self.reads_input = frozenset(reading_input)
        last = tuple(step.id for step in workflow.steps[-1:])
        self.output_reads = (
            steps_among(list(references_in(workflow.output))) if workflow.has_output else last
        )
        """The steps that the run's output is made from: the last, if there is no `output`."""
        self.order = self._sort()
        """Every step after its needs. Steps in a cycle, or behind one, are left out."""

    @cached_property
    def gates(self) -> dict[str, tuple[str, ...]]:
        """The approvals that each step depends on, however indirectly, and that may hold it back.

        A clean-up has none, nor has a step with `when: true`. A `when` that reads an approval has
        taken its answer into account.
        """
        before: dict[str, set[str]] = {}
        read: dict[str, set[str]] = {}
        gates = {}
        for step in map(self._steps.__getitem__, self.order):
            before[step.id] = self._approvals_among(self.needs[step.id], before)
            names = (key if name == "steps" else name for name, key in references_in(step.when))
            heeded = self._approvals_among([name for name in names if name in read], read)
            is_unconditional = step.always or (step.when and not any(references_in(step.when)))
            gates[step.id] = () if is_unconditional else tuple(sorted(before[step.id] - heeded))
            # A step that an approval holds back gives null, which says nothing of the answer.
            read[step.id] = self._approvals_among(self.reads[step.id], read) - {*gates[step.id]}
        return gates

    def _approvals_among(self, names: Iterable[Any], behind: dict[str, set[str]]) -> set[str]:
        own = {name for name in names if self._steps[name].waits_for == "approval"}
        return own.union(*(behind[name] for name in names))

    def _sort(self) -> tuple[str, ...]:
        unmet = {name: len(needs) for name, needs in self.needs.items()}
        order = [name for name, count in unmet.items() if count == 0]
        for name in order:
            for dependent in self.dependents[name]:
                unmet[dependent] -= 1
                if unmet[dependent] == 0:
                    order.append(dependent)
        return tuple(order)

    def ancestors(self, name: str) -> list[str]:
        """All the steps that end before one starts, in order."""
        found, pending = set[str](), [name]
        while pending:
            new = set(self.needs[pending.pop()]) - found
            found |= new
            pending += new
        return [step for step in self.order if step in found]

    def cycles(self) -> Iterator[list[str]]:
        """Cycles that share no step. In each, a step needs the next, and the last the first."""
        stuck = self.needs.keys() - set(self.order)
        seen: set[str] = set()
        for name in self.needs:
            trail = []
            while name in stuck and name not in seen:
                seen.add(name)
                trail.append(name)
                name = next(need for need in reversed(self.needs[name]) if need in stuck)
            if name in trail:
                yield trail[trail.index(name) :]


def references_in(value: Any) -> Iterator[Reference]:
    """The names that the templates within a value use."""
    for _, source in templates_in(value):
        with suppress(TemplateError):
            yield from parse(source).references


def reads_last_success(value: Any) -> bool:
    return any(name == "run" and key in ("lastSuccess", None) for name, key in references_in(value))
