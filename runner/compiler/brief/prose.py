"""The words of a brief: its title, its section names, and the call within an item."""

import re
import unicodedata

from runner.compiler.brief.typography import plain_prose, straighten
from runner.compiler.formats.parsed import NotationError
from runner.workflow.names import is_letter_or_digit

CODE_SPAN = re.compile(r"(?<!`)(?P<ticks>`++)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)", re.DOTALL)

SECTIONS = ("Inputs", "Steps", "Output", "Options", "Instructions", "Tools")
_SECTION_FOR = {name.lower().removesuffix("s"): name for name in SECTIONS}
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_LOOKS_LIKE_CALL = re.compile(r"\s*+([^=()]++=\s*+[^\s=()]++\s*+|[^\s=()]++)\(")
_NAMES_A_VALUE = re.compile(
    r"\s*+(?P<id>[^\s=!<>|~.,'\"()\[\]{}]++)\s*+=(?!=)\s*+(?P<code>.+)", re.S
)
_OPENS_EXPRESSION = re.compile(r"(?:not|-)\s*\(|[^(]*?[|+*%~<>\[{'\"]")
_ENDS_SENTENCE = (".", "!", "?", "\u3002")
_LOOKS_LIKE_FIELD = re.compile(r"\b(when|needs|retry|timeout|queue) ?[:=]", re.IGNORECASE)


def slugify(title: str) -> str:
    """`Publish post` gives `publish-post`, in any script."""
    words = unicodedata.normalize("NFC", plain_prose(_LINK.sub(r"\1", title)).lower())
    # An emoji's variation selector counts as a mark, but is no part of a word.
    words = re.sub("['\ufe0e\ufe0f]", "", words)
    return "-".join("".join(char if is_letter_or_digit(char) else " " for char in words).split())


def section_named(heading: str) -> str | None:
    """The section that a heading opens, whatever its letter case, number or emphasis."""
    return _SECTION_FOR.get(slugify(heading).lstrip("0123456789-").removesuffix("s"))


def sole_code(text: str) -> str | None:
    """The code, if the text is one span in backticks and nothing else."""
    span = CODE_SPAN.match(text := text.strip())
    return span["code"].strip() if span and span.end() == len(text) else None


def split_value(code: str) -> tuple[str, str] | None:
    """The name and the expression of `total = rows | sum`. A call is not a value."""
    match = _NAMES_A_VALUE.fullmatch(straighten(code))
    if not match or (_LOOKS_LIKE_CALL.match(code) and not _OPENS_EXPRESSION.match(match["code"])):
        return None
    return match["id"], match["code"].strip()


def _is_call(code: str) -> bool:
    return bool(_LOOKS_LIKE_CALL.match(code)) and not split_value(code)


def _ends_with_value(text: str, last: re.Match[str]) -> bool:
    """In "Keep those with `status = open`", the code is a part of the sentence."""
    before, after = text[: last.start()].rstrip(), text[last.end() :].strip()
    stands_alone = after in ("", ".") and (not before or before.endswith(_ENDS_SENTENCE))
    return stands_alone and split_value(last["code"]) is not None


def split_call(text: str) -> tuple[str, str | None]:
    """Split a step's text into its content and the call or value in backticks, if it has one."""
    spans = list(CODE_SPAN.finditer(text))
    calls = [span for span in spans if _is_call(span["code"])]
    calls = calls or [span for span in spans[-1:] if _ends_with_value(text, span)]
    if not calls:
        return plain_prose(text), None
    if len(calls) > 1:
        raise NotationError("has more than one call in backticks; make each a step of its own")
    before, after = text[: calls[0].start()], text[calls[0].end() :]
    asides = [after, *(span["code"] for span in spans if span is not calls[0])]
    if any(map(_LOOKS_LIKE_FIELD.search, asides)):
        raise NotationError("a field goes in a sub-item of its own, such as: - retry: 5")
    if before.count("~~") % 2:
        raise NotationError("is struck out, but would run; remove it, or put it in <!-- -->")
    before = before.rstrip()
    if before.endswith((".", "!", "?")) or not before:
        after = after.removeprefix(".")
    return plain_prose(before + after), " ".join(
        map(str.strip, calls[0]["code"].strip().split("\n"))
    )
