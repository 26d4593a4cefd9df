"""How the items of a `forEach` step are named and shown."""

import json
import re

from runner.common.masking import mask_marks
from runner.common.references import as_shown

LONGEST_LABEL = 80

_ITEM_ID = re.compile(r"([^.]+)\.(0|[1-9][0-9]{0,8})")


def item_id(step: str, index: int) -> str:
    return f"{step}.{index}"


def split_item_id(id: str) -> tuple[str, int | None]:
    """The step and the index of an item's id. For any other id, the index is `None`."""
    match = _ITEM_ID.fullmatch(id)
    return (match[1], int(match[2])) if match else (id, None)


def item_label(text: str | None) -> str:
    """A short label for an item, given its JSON."""
    if text is None:
        return ""
    value = json.loads(as_shown(mask_marks(text)))
    label = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    label = label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
    return label.encode(errors="backslashreplace").decode()
