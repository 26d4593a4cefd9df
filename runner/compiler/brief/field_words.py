"""Field names that also begin ordinary notes, such as "Undo: ask the desk"."""

import re

_NAME = r"[\w.-]+"
_FORMS = {
    "undo": r"`[^`=()]+\(.*|\{.*|",
    "onfailure": rf"\[.*\]|`{_NAME}`(?:, *`{_NAME}`)*|{_NAME}(?:, *{_NAME})*",
    "recovers": r"`?(?:true|false)`?",
    "waitfor": rf"\{{.*|`?{_NAME}`?|",
    "approvers": rf"\[.*\]|`.*`|.*@.*|(?-i:(?![A-Z])){_NAME}(?:, *{_NAME})*|",
    "steps": "(?!)",  # A block is known by its steps, with or without this word before them.
}


def is_note(key: str, value: str) -> bool:
    """Whether `key: value` has one of these names, and not the form of that field's value."""
    form = _FORMS.get(key.lower())
    return form is not None and not re.fullmatch(form, value.strip(), re.DOTALL | re.IGNORECASE)
