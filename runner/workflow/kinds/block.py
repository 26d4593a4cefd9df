"""A step with a list of steps, which each item of its `forEach` goes through.

Each item is a child run of a `Block`, whose input is what those steps read from around them.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny

from runner.common.errors import Fault
from runner.workflow.graph import references_in
from runner.workflow.step import Step, TemplateField, WaitingItems, WrittenCall, drop_default_needs
from runner.workflow.templates import Reference, Scope

if TYPE_CHECKING:
    from runner.workflow.document import Workflow
    from runner.workflow.validation import Checker

_KNOWN_WITHIN = ("item", "output", "previous", "secrets")


def _read_step(written: Any) -> Any:
    from runner.workflow.kinds import read_step  # That table lists this kind too.

    return read_step(written)


StepList = Annotated[
    tuple[Annotated[SerializeAsAny[Step], BeforeValidator(_read_step)], ...],
    Field(min_length=1),
    AfterValidator(drop_default_needs),
]


class BlockStep(Step):
    kind = "steps"
    noun = "a block"
    options = frozenset({"for_each", "where", "concurrency", "timeout"})
    waits_for = "child"
    template_fields: ClassVar = {"steps": TemplateField()}

    steps: StepList
    concurrency: WaitingItems

    def faults(self, checker: "Checker") -> Iterator[Fault]:
        if self.for_each is None:
            yield Fault('a block needs "forEach": the list whose items go through its steps')
        yield from checker.within(self).faults()

    def as_call(self) -> WrittenCall:
        return WrittenCall("block")

    @property
    def title(self) -> str:
        return "block"

    @property
    def arguments(self) -> dict[str, Any]:
        return {}

    @property
    def inner_steps(self) -> tuple[Step, ...]:
        return self.steps or ()

    @property
    def outer_references(self) -> list[Reference]:
        """What its steps read from around it. A key is kept only where it selects a named part."""
        own, found = {step.id for step in self.inner_steps}, dict[Reference, None]()
        for step in self.inner_steps:
            used = [*references_in(step.templates)]
            used += [Reference("input", None)] if step.worked_by_model else []
            for name, key in used:
                is_own = (key if name == "steps" else name) in own or name in step.failure_names
                if not (is_own or name in _KNOWN_WITHIN):
                    is_part = name in ("steps", "input", "run")
                    found[Reference(name, key if is_part else None)] = None
        return [*found]

    @property
    def own_templates(self) -> dict[str, Any]:
        """A template for each of those references, so that it needs them like any other step."""
        used = (f"{name}[{key!r}]" if key else name for name, key in self.outer_references)
        return {"steps": [f"{{{{ {one} }}}}" for one in used]}

    def input_of_item(self, scope: Scope) -> dict[str, Any]:
        """The item, and the parts of a scope that its steps read."""
        input = {"item": scope["item"], "run": {"id": scope["run"]["id"]}}
        references = self.outer_references
        for name, key in references:
            if key is None or not isinstance(scope[name], dict):
                input[name] = scope[name]
            elif (name, None) not in references:
                part = {key: scope[name][key]} if key in scope[name] else {}
                input[name] = input.get(name, {}) | part
        return input

    def identity(self, workflow: "Workflow") -> list[Any]:
        """Its steps are left out, since each item's run keeps the results of those that stay."""
        return [self.kind, self.when, self.for_each, self.where]
