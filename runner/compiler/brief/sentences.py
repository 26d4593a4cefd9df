"""Splitting text into sentences by punctuation alone, which works in any language.

A split in the wrong place does no harm, because the model still gets the whole text.
"""

import re

_KEPT_WHOLE_OR_END = re.compile(
    r"""
      "[^"]{0,400}+" (?<![.!?]") | `[^`]{0,400}+`
    | (?P<quotation> "[^"]{0,400}+" ) (?=\ )
    | (?P<end> [.!?\u061f\u0964] ) [)']?+ (?=\ )
    | (?P<wide> [\u3002\uff01\uff1f] )
    """,
    re.VERBOSE,
)


def split_sentences(text: str) -> list[str]:
    """`text` is on one line, with straight quotes."""
    sentences, start = [], 0
    for match in _KEPT_WHOLE_OR_END.finditer(text):
        goes_on = text[match.end() + 1 : match.end() + 2].islower()
        if match["wide"] or ((match["end"] or match["quotation"]) and not goes_on):
            sentences.append(text[start : match.end()].strip())
            start = match.end()
    return [*sentences, rest] if (rest := text[start:].strip()) else sentences
