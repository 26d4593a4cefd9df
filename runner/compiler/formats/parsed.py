"""What the readers of briefs, JSON and YAML return, and the error that they raise."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from runner.common.errors import Fault
from runner.common.wording import Place

Section = Literal["Steps", "Inputs", "Output", "other"]


class NotationError(Exception):
    """Some text cannot be read. `line` counts from 1 within the text that the reader was given."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Passage:
    """A list item or a paragraph of a brief that carries no call."""

    text: str
    line: int
    section: Section
    is_item: bool
    details: tuple[str, ...] = ()
    """Its sub-items, except those that set `fields` of its step."""
    fields: dict[str, Any] = field(default_factory=dict)
    inner: tuple["Passage", ...] = ()
    """Its sub-items that have fields of their own, as the steps of a block may."""


@dataclass
class Parsed:
    """A document that is yet to be validated, with the line of each of its parts."""

    document: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    """What the reader could not read. It continues past these, to report them all at once."""
    prose: list[Passage] = field(default_factory=list)

    def locate(self, fault: Fault) -> Fault:
        """Give a fault the line of its path, or of the nearest part that holds it."""
        holders = (fault.path[:length] for length in range(len(fault.path), -1, -1))
        line = next((self.lines[path] for path in holders if path in self.lines), None)
        return replace(fault, line=line)
