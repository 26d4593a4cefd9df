"""What the model is asked to write, and what its workflow is checked against."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from runner.compiler.formats.parsed import Parsed
from runner.compiler.generate.numbering import NumberedBrief
from runner.workflow import ToolSpec, Workflow
from runner.workflow.value_types import ValueType


@dataclass(frozen=True)
class Plan:
    workflow: Workflow
    sources: dict[str, list[int]]
    """The sentences that each step carries out. A block has those of its steps too."""

    def outermost(self, names: Iterable[str]) -> set[str]:
        """The steps that these names mean, or else their blocks. `each.0.pay` means `each`."""
        wanted = {name.partition(".")[0] for name in names}
        return wanted | {
            step.id
            for step in self.workflow.steps
            if any(one.id in wanted for one in step.with_inner_steps())
        }


@dataclass(frozen=True)
class EarlierPlan(Plan):
    """The plan that is to be changed. Its sources use the current numbering of the brief."""

    new_sentences: frozenset[int] = frozenset()
    editable_steps: frozenset[str] = frozenset()
    """Steps that may change without citing a new sentence, such as those that lost a sentence."""
    has_lost_other_sentences: bool = False
    """A sentence that no step cited was removed. It may have stated the schedule or the output."""


@dataclass(frozen=True)
class Assignment:
    brief: NumberedBrief
    written: Parsed
    """The parts of the workflow that are not the model's to write or change."""
    tools: Mapping[str, ToolSpec]
    workflows: Sequence[Workflow] = ()
    """The stored workflows that it may run."""
    earlier: EarlierPlan | None = None
    context: str = ""
    """More context for the writing and the second reading, such as the error to repair."""
    seen_types: Mapping[str, ValueType] = field(default_factory=dict)
    """The shapes of the values of a failed run."""
    run_data: str = ""
    """Those values, as JSON. They are never sent, and none may become a constant."""
    tolerated_faults: frozenset[str] = frozenset()
    """Faults from sample values that the earlier plan had too, and that need not be fixed."""

    @property
    def name(self) -> str:
        return str(self.written.document["name"])
