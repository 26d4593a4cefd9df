"""Reading the model's reply: questions, or a workflow whose steps name their sentences."""

import re
from collections import defaultdict
from dataclasses import dataclass

from runner.common.errors import Fault
from runner.common.settings import Limits
from runner.common.wording import shorten
from runner.compiler.brief.prose import CODE_SPAN
from runner.compiler.brief.reader import read_brief
from runner.compiler.brief.typography import plain_line_ends, plain_prose
from runner.compiler.formats.parsed import NotationError, Parsed

_OPENING_FENCE = re.compile(r"^(`{3,})(?:markdown|md)?\n", re.MULTILINE)
_HEADING = re.compile(r"^#+ (?:Steps|Questions)", re.MULTILINE)
_QUESTIONS = re.compile(r"^#+ *Questions *\n((?:(?!#|```).*\n?)*)", re.MULTILINE | re.IGNORECASE)
_ONE_WORD = re.compile(r"\W*+[\w/]{0,8}+[.)\s]*+")
_MARKER = r"[ \t]*(?:\d{1,9}[.)]|[-*+])[ \t]+"
_CITING = re.compile(rf"({_MARKER})((?:\[[\d, \u2013-]{{0,400}}\] *)+)")
_RANGE = re.compile(r"(\d{1,6})(?: *[\u2013-] *(\d{1,4}))?")


@dataclass(frozen=True)
class Reply:
    text: str
    """The text that the line numbers of faults refer to."""
    questions: list[str]
    parsed: Parsed
    cited: dict[int, list[int]]
    """By a step's index, the sentences that it names, or that the steps of its block name."""

    def quote(self, fault: Fault) -> str:
        lines = self.text.split("\n")
        if fault.line is None or not 0 < fault.line <= len(lines):
            return fault.message
        return f"line {fault.line}, {shorten(lines[fault.line - 1].strip(), 60)}: {fault.message}"


def read_reply(text: str, limits: Limits) -> Reply:
    whole = plain_line_ends(text)
    text = _unfenced(whole)
    plan = _QUESTIONS.sub(lambda section: "\n" * section[0].count("\n"), text)
    lines, cited = plan.split("\n"), {}
    for index, line in enumerate(lines):
        if marks := _CITING.match(line):
            spans = (range(int(a), int(b or a) + 1) for a, b in _RANGE.findall(marks[2]))
            cited[index + 1] = {number for span in spans for number in span}
            lines[index] = marks[1] + line[marks.end() :]
    parsed, by_step = _parse("\n".join(lines), limits), defaultdict[int, set[int]](set)
    for path, number in parsed.lines.items():
        if path[:1] == ("steps",) and path[1:]:
            by_step[int(path[1])].update(cited.get(number, ()))
    return Reply(text, _questions(whole), parsed, {k: sorted(v) for k, v in by_step.items()})


def _unfenced(text: str) -> str:
    """What stands between the outermost fences around the workflow, or else all of the text."""
    last_heading = max((heading.start() for heading in _HEADING.finditer(text)), default=0)
    for fence in _OPENING_FENCE.finditer(text, 0, last_heading):
        if end := text.rfind(f"\n{fence[1]}", fence.end() - 1) + 1:
            return text[fence.end() : end]
    return text


def _questions(text: str) -> list[str]:
    """One word, such as `None`, is no question."""
    section = "".join(_QUESTIONS.findall(text))
    items = re.split(rf"^{_MARKER}", section, flags=re.MULTILINE)[1:]
    return [shorten(plain_prose(item), 500) for item in items if not _ONE_WORD.fullmatch(item)]


def _parse(text: str, limits: Limits) -> Parsed:
    try:
        if len(text.encode(errors="replace")) > limits.max_workflow_bytes:
            raise NotationError("the reply is longer than a workflow may be")
        parsed = read_brief(text, limits)
    except NotationError as error:
        return Parsed({"steps": []}, faults=[Fault(str(error), ("steps",), line=error.line)])
    parsed.faults = [fault for fault in parsed.faults if fault.path != ("name",)]
    # Remarks around the workflow are ignored, but anything that could be meant as a step is a
    # fault.
    for passage in parsed.prose:
        if passage.is_item or (passage.section != "other" and CODE_SPAN.search(passage.text)):
            message = "this is not in the notation. A step is: 1. [2] Do it. `id = tool(a=1)`"
            parsed.faults.append(Fault(message, line=passage.line))
    return parsed
