"""Noticing that a model has copied the mask of a secret into its answer, as if it were data."""

import re
from collections.abc import Collection
from typing import Any

from runner.common.masking import MASK

_EMPHASIS = re.compile(r"(?<![*\w])\*{3}[^\W_](?:[^*\n]*[^*\s])?\*{3}(?![*\w])")


def masks_added(original: Any, shown: Any) -> set[str]:
    """What masking put into `shown`, which the model must not copy.

    That is the mask itself, and any passage in which two masks happen to look like `***bold***`.
    """
    before, after = _text_of(original), _text_of(shown)
    if before == after:
        return set()
    return {MASK, *_EMPHASIS.findall(after)} - {*_EMPHASIS.findall(before)}


def has_copied_mask(value: Any, masks: Collection[str]) -> bool:
    """`masks` is what `masks_added` gave for all that the model was shown."""
    rest = _EMPHASIS.sub(lambda found: MASK if found[0] in masks else "", _text_of(value))
    return bool(masks) and MASK in rest


def _text_of(value: Any) -> str:
    """The keys and plain values of a JSON value, each on its own line."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return "\n".join(map(_text_of, value)) if isinstance(value, list) else str(value)
