"""A brief in its own layout, with the steps that carry out each of its sentences."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from runner.common.settings import Limits
from runner.compiler.brief.outline import read_outline
from runner.compiler.brief.reader import read_brief
from runner.compiler.brief.sentences import split_sentences
from runner.compiler.brief.typography import plain_prose
from runner.compiler.generate.numbering import NumberedBrief, number_sentences
from runner.compiler.review import Review


@dataclass(frozen=True)
class Paragraph:
    kind: Literal["heading", "paragraph", "item", "sub-item", "code"]
    lead: str
    """The marker of an item, or the words of a heading that is no sentence."""
    numbers: list[int]


@dataclass(frozen=True)
class LinkedBrief:
    paragraphs: list[Paragraph]
    sentences: list[str]
    sources: dict[str, list[int]]
    """The sentences of each step, numbered from 1."""

    @property
    def steps_by_sentence(self) -> dict[int, list[str]]:
        found = defaultdict[int, list[str]](list)
        for step, numbers in self.sources.items():
            for number in numbers:
                found[number].append(step)
        return found


def link(text: str, review: Review | None, limits: Limits) -> LinkedBrief:
    """Without a model's review, each step comes from the item that has its call."""
    parsed = read_brief(text, limits)
    brief = number_sentences(text, parsed)
    paragraphs = [*_paragraphs(text, brief)]
    if not (review and review.sentences):
        sources = {
            str(step["id"]): brief.at_line.get(parsed.lines["steps", index], [])
            for index, step in enumerate(parsed.document["steps"])
        }
        return LinkedBrief(paragraphs, brief.sentences, sources)
    count = len(brief.sentences)
    if review.sentences[:count] != brief.sentences:  # The model was shown another text.
        paragraphs, count = [], 0
    later = range(count + 1, len(review.sentences) + 1)
    paragraphs += [Paragraph("heading", "Said later", [])] if later and count else []
    paragraphs += (Paragraph("paragraph", "", [number]) for number in later)
    return LinkedBrief(paragraphs, review.sentences, review.sources)


def _paragraphs(text: str, brief: NumberedBrief) -> Iterator[Paragraph]:
    for block in read_outline(text).blocks:
        numbers = brief.at_line.get(block.line, [])
        lead = block.marker if block.kind == "item" else ""
        if block.kind == "heading" and not numbers:
            yield Paragraph("heading", plain_prose(block.text).lstrip("#"), [])
        elif len(numbers) == 1:
            yield Paragraph(block.kind, lead, numbers)
        elif numbers:
            left = iter(numbers)
            for one in (block, *block.children):
                own = [*islice(left, len(split_sentences(plain_prose(one.text))))]
                if one is block:
                    yield Paragraph(block.kind, lead, own)
                else:
                    yield Paragraph("sub-item", one.marker, own)
