"""The structure of a brief: headings, paragraphs, list items and their sub-items.

The Markdown library finds headings and fenced code. Lists are read line by line, because by
CommonMark's rules a sub-item that is indented a little too much or too little is not a sub-item,
and a `when` that turned into plain text would change what runs.
"""

import re
import textwrap
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt

from runner.compiler.brief.field_words import is_note
from runner.compiler.brief.prose import section_named
from runner.compiler.brief.typography import plain_line_ends, plain_spaces
from runner.compiler.formats.parsed import NotationError
from runner.workflow.kinds import STEP_KEYS

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+) *\n((?:.*\n)*?)(?:\1|\.\.\.) *$", re.MULTILINE)
_CODE_OR_COMMENT = re.compile(r"(?<!`)(`++)[^\n]+?(?<!`)\1(?!`)|<!--.*?(?:-->|\Z)", re.DOTALL)
_MARKER = re.compile(
    r" *(?:(?P<number>[0-9]{1,9}[.)])|[-*+\u2022\u25e6\u25aa\u2013\u2014])(?:\s+|$)"
    r"(?:\[[ xX]\](?:\s+|$))?"
)
_LETTERED_STEP = re.compile(
    r" +(?P<mark>[A-Za-z][.)]|[0-9]+(?:\.[0-9]+)+[.)]?) +(?P<text>[^`]*+`[^`=(]*+[=(].*`\.?)$"
)
_RULE = re.compile(r" *([-*_=])(?: *\1){2,} *")
_LOOSE_HEADING = re.compile(r"(?P<hashes>#+)[^#\s].*|\*\*.{4,20}\*\*:?|\w{4,12} ?:")
_FIELD_LINE = re.compile(rf" *(?:{'|'.join(STEP_KEYS)}|schema):(?: |$)", re.IGNORECASE)
_DEEPEST_INDENT = 100
_OPENS_BLOCK = re.compile(r": *(?:[|>][-+0-9]*)?$")


@dataclass
class Block:
    kind: Literal["heading", "paragraph", "item", "code"]
    line: int
    lines: list[str]
    depth: int = 0
    """The level of a heading, or the indent of an item."""
    marker: str = "-"
    children: list["Block"] = field(default_factory=list)

    @property
    def is_numbered(self) -> bool:
        return self.marker != "-"

    @property
    def text(self) -> str:
        """Lines after the first keep their indents relative to each other, as YAML needs."""
        rest = textwrap.indent(textwrap.dedent("\n".join(self.lines[1:])), "  ")
        return f"{self.lines[0]}\n{rest}".strip()


@dataclass
class Outline:
    front_matter: list[tuple[int, str]]
    blocks: list[Block]


def read_outline(text: str) -> Outline:
    text = plain_spaces(plain_line_ends(text))
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise NotationError(f"remove the control character {control[0]!a} from this line", line)
    front_matter = []
    if match := _FRONT_MATTER.match(text):
        first = text.count("\n", 0, match.start(2)) + 1
        front_matter = list(enumerate(match[2].split("\n"), first))
        text = "\n" * match[0].count("\n") + text[match.end() :]
    lines = [_expand_indent(line).rstrip() for line in _without_comments(text).split("\n")]
    return Outline(front_matter, _BlockBuilder(lines).blocks)


def _expand_indent(line: str) -> str:
    rest = line.lstrip(" \t")
    return line[: len(line) - len(rest)].expandtabs(4) + rest


def _without_comments(text: str) -> str:
    def blank(match: re.Match[str]) -> str:
        if match[1]:
            return match[0]
        if not match[0].endswith("-->"):
            raise NotationError("this <!-- has no -->", text.count("\n", 0, match.start()) + 1)
        return "\n" * match[0].count("\n")

    return _CODE_OR_COMMENT.sub(blank, text)


class _BlockBuilder:
    """Gathers lines into blocks."""

    def __init__(self, lines: list[str]) -> None:
        self.blocks: list[Block] = []
        self._open: Block | None = None
        self._blanks = 0
        self._section: str | None = None
        markdown = MarkdownIt("commonmark").disable(["inline", "code", "html_block", "reference"])
        tokens = markdown.parse("\n".join(lines))
        found = {
            token.map[0]: (token, token.map[1], tokens[position + 1 : position + 2])
            for position, token in enumerate(tokens)
            if token.map
            and (token.type == "fence" or (token.type, token.level) == ("heading_open", 0))
        }
        index = 0
        while index < len(lines):
            if index not in found:
                self._add_line(index + 1, lines[index])
                index += 1
                continue
            token, end, following = found[index]
            if token.type == "fence":
                self._add_code(index + 1, lines[index], token.content)
            else:
                self._start(Block("heading", index + 1, [following[0].content], int(token.tag[1])))
            index = end

    def _start(self, block: Block) -> None:
        self.blocks.append(block)
        self._open = block if block.kind in ("paragraph", "item") else None
        self._blanks = 0
        if block.kind == "heading":
            self._section = section_named(block.text)

    def _add_code(self, number: int, first_line: str, code: str) -> None:
        if _MARKER.match(first_line):
            self._add_item(number, first_line, "")
        if self._open and self._open.kind == "item" and not first_line.startswith(("`", "~")):
            self._open.lines.append(f"```{code} ```")
        else:
            self._start(Block("code", number, [code]))

    def _add_line(self, number: int, line: str) -> None:
        indent = len(line) - len(line.lstrip())
        current = self._open
        item = current if current and current.kind == "item" else None
        if not line:
            self._blanks += 1
        elif item and indent > item.depth and self._holds_yaml(item):
            self._continue(item, line)
        elif _RULE.fullmatch(line):
            self._open = None
        elif marker := _MARKER.match(line):
            self._add_item(number, line, line[marker.end() :])
        elif item and (lettered := _LETTERED_STEP.match(line)) and self._is_in_block(indent):
            self._add_sub_item(Block("item", number, [lettered["text"]], indent, lettered["mark"]))
        elif (loose := _LOOSE_HEADING.fullmatch(line)) and (
            section_named(line) or (loose["hashes"] and not self.blocks)
        ):
            self._start(Block("heading", number, [line], len(loose["hashes"] or "##")))
        elif item and (_is_field(line) or (_is_label(line) and self._is_in_block(indent))):
            self._add_sub_item(Block("item", number, [line.strip()], indent))
        elif current and (not self._blanks or (item and indent > self.blocks[-1].depth)):
            self._continue(current, line)
        else:
            self._start(Block("paragraph", number, [line.strip()]))

    def _is_in_block(self, indent: int) -> bool:
        """Only there do `a.`, `3.1` and `steps:` begin items. Elsewhere they go on with a text."""
        parent = self.blocks[-1]
        first_fields = (one.lines[0].lower() for one in parent.children[: len(STEP_KEYS)])
        has_list = any(field.startswith("foreach:") for field in first_fields)
        return indent >= parent.depth + 2 and has_list

    def _holds_yaml(self, item: Block) -> bool:
        """Whether an item is a `key:` whose value is on the lines below it."""
        is_sub_item = item is not self.blocks[-1]
        if is_sub_item and (item.is_numbered or _is_label(item.lines[0])):
            return False  # The steps of a block follow.
        is_field = is_sub_item or self._section in ("Output", "Options")
        return is_field and bool(_OPENS_BLOCK.search(item.lines[0][-10:]))

    def _continue(self, block: Block, line: str) -> None:
        block.lines += [*[""] * self._blanks, line]
        self._blanks = 0

    def _add_item(self, number: int, line: str, text: str) -> None:
        indent = len(line) - len(line.lstrip())
        marker = _MARKER.match(line)
        item = Block("item", number, [text], indent, (marker and marker["number"]) or "-")
        parent = self.blocks[-1] if self._open and self._open.kind == "item" else None
        if parent and _belongs_to(parent, item):
            self._add_sub_item(item)
        else:
            self._start(item)

    def _add_sub_item(self, item: Block) -> None:
        if item.depth > _DEEPEST_INDENT:
            raise NotationError(f"this is indented by more than {_DEEPEST_INDENT}", item.line)
        self.blocks[-1].children.append(item)
        self._open, self._blanks = item, 0


def _belongs_to(parent: Block, item: Block) -> bool:
    if item.depth >= parent.depth + 2:
        return True
    return parent.is_numbered and not item.is_numbered and _is_field(item.lines[0])


def _is_label(line: str) -> bool:
    return line.strip().lower() == "steps:"


def _is_field(line: str) -> bool:
    key, _, value = line.strip().partition(":")
    return bool(_FIELD_LINE.match(line)) and not is_note(key, value)
