"""What the model is to write, and what its workflow is held to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from runner.compiler.formats.parsed import Parsed
from runner.compiler.generate.numbering import NumberedBrief
from runner.workflow import ToolSpec, Workflow
from runner.workflow.value_types import ValueType


@dataclass(frozen=True)
class Plan:
    workflow: Workflow
    sources: dict[str, list[int]]
    """The sentences that each step carries out."""


@dataclass(frozen=True)
class Earlier(Plan):
    """The plan that is to be changed. Its sources are in the numbers of the brief as it is now."""

    new_sentences: frozenset[int] = frozenset()
    open_steps: frozenset[str] = frozenset()
    """They may change without naming a new sentence, as one of theirs is gone, say."""
    has_lost_other_sentences: bool = False
    """One that no step carried out is gone, and it may have stated the schedule or the output."""


@dataclass(frozen=True)
class Job:
    brief: NumberedBrief
    written: Parsed
    """The parts of the workflow that are not the model's to write or change."""
    tools: Mapping[str, ToolSpec]
    workflows: Sequence[Workflow] = ()
    """The stored workflows that it may run."""
    earlier: Earlier | None = None
    circumstances: str = ""
    """What else the writer and the reader must know, such as the error that is to be mended."""
    seen: Mapping[str, ValueType] = field(default_factory=dict)
    """The shapes of the values of a failed run."""
    run_data: str = ""
    """Those values, as JSON. They are never sent, and none may become a constant."""
    excused: frozenset[str] = frozenset()
    """Faults over sample values that the earlier plan had too, and that are not to be mended."""

    @property
    def name(self) -> str:
        return str(self.written.document["name"])
