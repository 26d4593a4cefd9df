"""Telling the steps of a block from its fields, among the sub-items of a list item."""

from contextlib import suppress
from dataclasses import replace

from runner.compiler.brief.fields import split_field
from runner.compiler.brief.outline import Block
from runner.compiler.brief.prose import split_call
from runner.compiler.formats.parsed import NotationError
from runner.workflow.kinds import STEP_KEYS

_KEYS = {key.lower() for key in STEP_KEYS}


def field_key(item: Block) -> str | None:
    """The field that a sub-item sets, in lower case."""
    with suppress(NotationError):
        key = (split_field(item.text) or ("", ""))[0].lower()
        return key if key in _KEYS else None
    return None


def _is_step(item: Block) -> bool:
    """Whether it ends with a call. A misspelt field may do so too, but has no number."""
    if field_key(item) or (not item.is_numbered and split_field(item.text)):
        return False
    with suppress(NotationError):
        return bool(split_call(item.text)[1])
    return True


def split_sub_items(item: Block) -> tuple[list[Block], list[Block]]:
    """An item's own fields, and the steps nested under it, each with its own sub-items."""
    if not any(map(_is_step, item.children)):
        return item.children, []
    own: list[Block] = []
    steps: list[Block] = []
    for child in (one for one in item.children if one.text.lower() != "steps:"):
        key = field_key(child)
        if steps and child.depth >= steps[-1].depth + 2:
            steps[-1].children.append(child)
        elif not key and (child.is_numbered or _is_step(child)):
            steps.append(replace(child, children=[]))
        elif not steps or child.depth < steps[-1].depth or key == "foreach":
            own.append(child)
        else:
            raise NotationError(
                "is this field for the step above it, or for the whole block? Indent it under "
                "that step, or put it before the block's steps",
                child.line,
            )
    return own, steps
