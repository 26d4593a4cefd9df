"""Labels, which are given to a run at its start so that it can be found by them."""

import re
from collections.abc import Iterable, Mapping

from runner.common.errors import InputError
from runner.common.wording import describe, quoted

MOST_LABELS = 20
LONGEST_VALUE = 200

Labels = Mapping[str, str | int]

_NAME = re.compile(r"\w[\w./-]{0,63}")


def check_labels(labels: Labels) -> dict[str, str]:
    """The labels as they are stored. A whole number, such as an id, becomes text."""
    if not isinstance(labels, Mapping):
        raise InputError(f'labels are a dict such as {{"team": "ops"}}, not {describe(labels)}')
    if len(labels) > MOST_LABELS:
        raise InputError(f"a run may have {MOST_LABELS} labels, not {len(labels):,}")
    return {_check_name(name): _check_value(name, value) for name, value in labels.items()}


def read_pairs(pairs: Iterable[str] | None, what: str) -> dict[str, str]:
    """Read texts of the form `K=V`. `what` is the option that they were given with."""
    found: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise InputError(f"{what} takes K=V, as in region=eu, not {quoted(pair)}")
        if found.setdefault(name, value) != value:
            raise InputError(f"{what} gives {quoted(name)} two values; a run has only one")
    return found


def _check_name(name: object) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(
            'the name of a label has 1 to 64 letters, digits, "_" and, after the first, ".", "/" '
            f'and "-"; {describe(name)} does not fit'
        )
    return name


def _check_value(name: str, value: object) -> str:
    text = str(value) if type(value) is int and value.bit_length() < 256 else value
    if not (isinstance(text, str) and 0 < len(text) <= LONGEST_VALUE and text.isprintable()):
        raise InputError(
            f"the label {quoted(name)} must be a whole number, or text of 1 to {LONGEST_VALUE} "
            f"printable characters, not {describe(value)}"
        )
    return text
