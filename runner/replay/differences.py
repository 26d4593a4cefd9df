"""Finding the places at which two JSON values differ."""

import json
from collections.abc import Iterator
from itertools import islice
from os.path import commonprefix
from typing import Any

from runner.common.wording import Place, spell_place
from runner.runs.replay_views import Difference

MOST_LISTED = 10
LONGEST_VALUE = 1000
_LEAD = 40
"""How much of two long texts is shown before the first character that differs."""


def differences(before: Any, after: Any) -> list[Difference]:
    return [*islice(_within(before, after, ()), MOST_LISTED)]


def _within(before: Any, after: Any, place: Place) -> Iterator[Difference]:
    if json.dumps(before) == json.dumps(after):
        return
    if isinstance(before, list) and isinstance(after, list):
        yield from _among(dict(enumerate(before)), dict(enumerate(after)), place)
    elif isinstance(before, dict) and isinstance(after, dict) and not _is_reordered(before, after):
        yield from _among(before, after, place)
    else:
        if isinstance(before, str) and isinstance(after, str):
            shared = len(commonprefix([before, after]))  # noqa: RUF071
            if shared > 3 * _LEAD:
                before, after = (f"…{one[shared - _LEAD :]}" for one in (before, after))
        where = spell_place(place)
        yield Difference(place=where, kind="changed", before=_cut(before), after=_cut(after))


def _among(before: dict[Any, Any], after: dict[Any, Any], place: Place) -> Iterator[Difference]:
    for key in before | after:
        if key not in before:
            yield Difference(place=spell_place((*place, key)), kind="added", after=_cut(after[key]))
        elif key not in after:
            where = spell_place((*place, key))
            yield Difference(place=where, kind="removed", before=_cut(before[key]))
        else:
            yield from _within(before[key], after[key], (*place, key))


def _is_reordered(before: dict[str, Any], after: dict[str, Any]) -> bool:
    return before == after and [*before] != [*after]


def _cut(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"
