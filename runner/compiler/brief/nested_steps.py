"""Telling the steps of a block from its fields, among the sub-items of a list item."""

import re
from contextlib import suppress
from dataclasses import replace

from runner.compiler.brief.fields import split_field
from runner.compiler.brief.outline import Block
from runner.compiler.brief.prose import split_call
from runner.compiler.formats.parsed import NotationError
from runner.workflow.kinds import STEP_KEYS

_KEYS = {key.lower() for key in STEP_KEYS}
_NAMED = re.compile(r"[\w-]+ *=(?!=)")
_BLOCK_CALL = re.compile(r"[`= ]block\( *\) *`")


def field_key(item: Block) -> str | None:
    """The field that a sub-item sets, in lower case."""
    with suppress(NotationError):
        key = (split_field(item.text) or ("", ""))[0].lower()
        return key if key in _KEYS else None
    return None


def _is_step(item: Block) -> bool:
    """Whether it ends with a call. A misspelt field may too, but has no number and names none."""
    if field_key(item):
        return False
    with suppress(NotationError):
        code = split_call(item.text)[1]
        may_be_field = not item.is_numbered and split_field(item.text)
        return bool(code and (not may_be_field or _NAMED.match(code)))
    return True


def split_sub_items(item: Block) -> tuple[list[Block], list[Block]]:
    """An item's own fields, and the steps nested under it, each with its own sub-items."""
    is_called_block = bool(_BLOCK_CALL.search(item.text)) and any(
        one.is_numbered and not field_key(one) for one in item.children
    )
    if not (is_called_block or any(map(_is_step, item.children))):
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
