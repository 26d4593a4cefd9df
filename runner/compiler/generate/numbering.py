"""A brief as the model is shown it: whole, with a number before each sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from runner.compiler.brief.outline import Block, read_outline
from runner.compiler.brief.printer import step_text
from runner.compiler.brief.prose import section_named
from runner.compiler.brief.sentences import split_sentences
from runner.compiler.brief.typography import plain_prose
from runner.compiler.formats.parsed import Parsed
from runner.compiler.review import Amendment
from runner.workflow.values import digest_of

_AMENDMENTS = "\n## Said later by the author, which overrides what stands before it"


@dataclass
class NumberedBrief:
    sentences: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    at_line: dict[int, list[int]] = field(default_factory=dict)
    """The sentences of each block and its sub-items, under its line in the file."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()

    def add(self, lead: str, sentences: Iterable[str], line: int = 0) -> None:
        numbered = []
        for sentence in sentences:
            self.sentences.append(sentence)
            self.at_line.setdefault(line, []).append(len(self.sentences))
            numbered.append(f"[{len(self.sentences)}] {sentence}")
        self.lines.append(lead + " ".join(numbered))

    def amendment(self, text: str) -> Amendment:
        return Amendment(text=plain_prose(text), seen=[*map(_digest, self.sentences)])

    def amended(self, amendments: Sequence[Amendment]) -> "NumberedBrief":
        lines = [*self.lines, _AMENDMENTS] if amendments else [*self.lines]
        whole = NumberedBrief([*self.sentences], lines, dict(self.at_line))
        for one in amendments:
            whole.add("- ", [one.text])
            later = [str(n) for n, s in enumerate(self.sentences, 1) if _digest(s) not in one.seen]
            if later:
                whole.lines[-1] += f" (Written later still, and overriding it: {', '.join(later)}.)"
        return whole

    def renumbering(self, earlier: Sequence[str]) -> dict[int, int]:
        """Map the old number of each unchanged sentence to its new number."""
        blocks = SequenceMatcher(None, earlier, self.sentences, False).get_matching_blocks()
        return {old + n: new + n for old, new, size in blocks for n in range(1, size + 1)}


def number_sentences(text: str, parsed: Parsed | None = None) -> NumberedBrief:
    """With `parsed`, a step that has a call is one sentence, spelt as the model must copy it."""
    steps = enumerate(parsed.document["steps"]) if parsed else ()
    written = {parsed.lines["steps", index]: step for index, step in steps if parsed}
    brief, blocks = NumberedBrief(), read_outline(text).blocks
    title = next((block for block in blocks if block.kind == "heading"), None)
    notify = parsed and parsed.lines.get(("notify",))
    for block in blocks:
        if notify in [one.line for one in (block, *block.children)]:
            continue  # Whoever has a webhook's address can post to it, so the model never sees it.
        if block.line in written:
            brief.add(f"{block.marker} ", [step_text(written[block.line], 3)], block.line)
        elif block is title or (block.kind == "heading" and section_named(block.text)):
            brief.lines.append(f"\n{'#' * block.depth} {plain_prose(block.text).lstrip('#')}")
        elif block.kind == "code":
            brief.add("\n", [f"\n```\n{block.lines[0].rstrip()}\n```"], block.line)
        else:
            leads = {"heading": f"\n{'#' * block.depth} ", "item": f"{block.marker} "}
            brief.add(leads.get(block.kind, "\n"), _sentences(block), block.line)
            for child in block.children:
                indent = " " * max(child.depth - block.depth, 2)
                brief.add(f"{indent}{child.marker} ", _sentences(child), block.line)
    return brief


def _sentences(block: Block) -> list[str]:
    return split_sentences(plain_prose(block.text))


def _digest(sentence: str) -> str:
    return digest_of(sentence)[:8]
