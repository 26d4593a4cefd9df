"""Labelled parts of a text, such as `Title: …` and then `Body:` with paragraphs beneath it."""

import re

from runner.common.wording import quoted
from runner.workflow.templates.data import NoItemError, text

_LABEL = re.compile(r"^[ \t]*+([^\W\d_][\w-]{0,30}+(?: [\w-]{1,30}+){0,3}+):(?=\s|\Z)", re.M)
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")


def labels_in(whole: str) -> list[str]:
    """The few words before a colon at the start of a line, in order, each once."""
    return list(dict.fromkeys(match[1] for match in _LABEL.finditer(whole)))


def field(whole: str, label: str, until: str | None = None, to_end: bool = False) -> str:
    """The text after a label. It ends at the label `until`, or by default at the next label."""
    rest = text(whole)[_find(whole, "^", label).end() :]
    if until is not None:
        return rest[: _find(rest, "\n", until).start()].strip()
    first_line = rest.partition("\n")[0]
    following = _LABEL.search(rest, len(first_line))
    if following and first_line.strip() and not to_end:
        # Once a part has paragraphs, a line that begins `Note:` is a paragraph and not a label.
        part = rest[: following.start()].strip()
        if not _BLANK_LINE.search(part):
            return part
    return rest.strip()


def _find(whole: str, start: str, label: str) -> re.Match[str]:
    found = re.search(rf"{start}[ \t]*+{re.escape(text(label))}:", whole, re.M | re.I)
    if not found:
        raise NoItemError(f"no line of the text begins with {quoted(label + ':')}")
    return found
