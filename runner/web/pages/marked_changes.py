"""The two sides of a change, whole, with what differs marked and what does not folded away."""

from dataclasses import dataclass
from typing import Literal

from runner.common.json_output import as_json
from runner.workflow import Change
from runner.workflow.changes import stretches

CONTEXT = 120
"""The characters that stay in view on each side of a difference."""

Piece = tuple[Literal["same", "changed", "folded"], str]


@dataclass(frozen=True)
class MarkedChange:
    change: Change
    before: list[Piece]
    after: list[Piece]


def marked(change: Change) -> MarkedChange:
    before, after = (as_json(side, 2, ascii=False) for side in (change.before, change.after))
    if change.kind != "changed":
        return MarkedChange(change, [("same", before)], [("same", after)])
    sides = MarkedChange(change, [], [])
    for old, new in stretches(before, after):
        sides.before.extend(_folded(old) if old == new else [("changed", old)])
        sides.after.extend(_folded(new) if old == new else [("changed", new)])
    return sides


def _folded(text: str) -> list[Piece]:
    if len(text) <= 4 * CONTEXT:
        return [("same", text)]
    return [("same", text[:CONTEXT]), ("folded", text[CONTEXT:-CONTEXT]), ("same", text[-CONTEXT:])]
