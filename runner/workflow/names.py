"""What may name a workflow, an input, a step, a tool, a queue or an event.

Each check returns the name, or raises `ValueError` with the rule that it breaks.
"""

import re
import unicodedata

from runner.common.errors import InputError
from runner.common.wording import describe, quoted

LONGEST_NAME = 128
LONGEST_KEY = 256
QUEUE_NAME = re.compile(rf"\A[A-Za-z0-9][A-Za-z0-9_.-]{{0,{LONGEST_NAME - 1}}}\Z")

RESERVED_NAMES = frozenset(
    {"input", "steps", "item", "previous", "output", "secrets", "run"}
    | {"true", "false", "none", "null", "not", "True", "False", "None"}
)
_PATH = re.compile(r"([^.]+(?:\.[0-9]+)?+)\.(?!undo$)(.+)")
_REFERENCE = re.compile(r"([^@\x00\ud800-\udfff]+)(?:@v?([0-9]{1,9}))?")


def is_letter_or_digit(char: str) -> bool:
    """Unlike `str.isalnum`, this counts the marks that scripts such as Devanagari need."""
    return unicodedata.category(char)[0] in "LMN"


def check_workflow_name(name: str) -> str:
    _check_length(name)
    if any(char in "@/" or char.isspace() or _is_control(char) for char in name):
        raise ValueError(f'{quoted(name)} may not hold "@", "/", spaces or control characters')
    return name


def is_block(workflow: str) -> bool:
    """Whether this is the name under which the items of a block run: `<workflow>/<step>`."""
    return "/" in workflow


def check_reference(reference: str) -> str:
    name, at, version = reference.partition("@")
    if "{{" in name or (at and not re.fullmatch("[1-9][0-9]{0,8}", version)):
        raise ValueError(f"{quoted(reference)} must be NAME or NAME@V, and no template")
    check_workflow_name(name)
    return reference


def parse_reference(reference: str) -> tuple[str, int | None]:
    """Split `NAME` or `NAME@V`."""
    match = _REFERENCE.fullmatch(unicodedata.normalize("NFC", reference))
    if not match:
        raise InputError(f"{reference!r} is not a workflow's name, or NAME@V with a number for V")
    return match[1], int(match[2]) if match[2] else None


def split_path(id: str) -> tuple[str, str | None]:
    """Split `each.3.pay` into a step or an item of one run, and what follows within its child."""
    match = _PATH.fullmatch(id)
    return (match[1], match[2]) if match else (id, None)


def check_input_name(name: str) -> str:
    _check_length(name)
    if any(char == "=" or _is_control(char) for char in name):
        raise ValueError(f'{quoted(name)} may not hold "=" or control characters')
    return _check_not_reserved(name)


def check_step_id(name: str) -> str:
    _check_length(name)
    if not all(char in "_-" or is_letter_or_digit(char) for char in name):
        raise ValueError(f'{quoted(name)} may hold only letters, digits, "_" and "-"')
    return _check_not_reserved(name)


def check_tool_name(name: str) -> str:
    from runner.workflow.kinds import KINDS_BY_CALL  # The kinds' own fields use this module.

    _check_length(name)
    if not all(char in "_.-" or is_letter_or_digit(char) for char in name):
        raise ValueError(f'{quoted(name)} may hold only letters, digits, "_", "." and "-"')
    if name in KINDS_BY_CALL:
        raise ValueError(f"{quoted(name)} is reserved for a kind of step; choose another name")
    return name


def check_event_name(name: str) -> str:
    _check_length(name)
    if not all(char in "_.-:/" or is_letter_or_digit(char) for char in name):
        raise ValueError(
            f'{quoted(name)} may hold only letters, digits, "_", ".", "-", ":" and "/"'
        )
    return name


def key_text(key: object) -> str:
    """A whole number stands for its digits, so that an id matches however it was typed."""
    if isinstance(key, float) and key.is_integer():
        key = int(key)
    text = str(key) if type(key) is int and abs(key) < 10**LONGEST_KEY else key
    if not (isinstance(text, str) and 0 < len(text) <= LONGEST_KEY and text.isprintable()):
        raise ValueError(
            f"must be a whole number, or text of 1 to {LONGEST_KEY} printable characters, "
            f"not {describe(key)}"
        )
    return text


def check_queue_name(name: str) -> str:
    _check_length(name)
    if not QUEUE_NAME.match(name):
        raise ValueError(
            f'{quoted(name)} may hold only ASCII letters, digits and, after the first, "_", "." '
            'and "-"'
        )
    return name


def _check_length(name: str) -> None:
    if not 1 <= len(name) <= LONGEST_NAME:
        raise ValueError(f"must have 1 to {LONGEST_NAME} characters, not {len(name):,}")


def _check_not_reserved(name: str) -> str:
    if name in RESERVED_NAMES:
        raise ValueError(f"{quoted(name)} is reserved in templates; choose another name")
    return name


def _is_control(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cf", "Cs")
