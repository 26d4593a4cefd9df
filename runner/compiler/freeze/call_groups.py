"""Sharing out the calls of a task among its todos."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from runner.common.wording import shorten
from runner.compiler.freeze.constants import unmarked
from runner.compiler.freeze.model_decisions import (
    ASKS_CONSENT,
    REFERS_BACK,
    STOPS,
    has,
    is_rule,
    sentences_of,
)
from runner.compiler.freeze.recording import Call
from runner.compiler.freeze.word_matching import terms_of, words_of
from runner.workflow import ToolSpec
from runner.workflow.one_off_tasks import ANSWER

_KEEPS_NOTES = ("todo_", "scratchpad_", "fail_step")
_READS = terms_of("get fetch find list look lookup load read retrieve search pull check see")
_MARKER = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+")


@dataclass(eq=False)
class Piece:
    content: str
    calls: list[Call] = field(default_factory=list)
    is_open: bool = True
    is_by_model: bool = True


def does_work(call: Call, tools: Mapping[str, ToolSpec]) -> bool:
    return call.tool in tools or not call.tool.startswith(_KEEPS_NOTES)


def pieces_of(
    todos: Sequence[Mapping[str, Any]], calls: list[Call], tools: Mapping[str, ToolSpec]
) -> list[Piece]:
    """In the order in which they were worked. A call goes to the todo that is in progress."""
    listed = {todo["id"].removeprefix(f"{ANSWER}."): Piece(todo["content"]) for todo in todos}
    worked, current = dict[Piece, None](), None
    for call in calls:
        status = call.args.get("status")
        if call.tool == "todo_update" and (piece := listed.get(str(call.args.get("id")))):
            if status == "in_progress":
                current = piece
            elif status in ("done", "cancelled"):
                piece.is_open, worked[piece] = False, None
                current = None if current is piece else current
        elif does_work(call, tools):
            waiting = [one for one in listed.values() if one.is_open]
            piece = current or _likeliest(call, waiting, tools) or _unlisted(call, tools)
            piece.calls.append(call)
            worked[piece] = None
    pairs = zip(listed.values(), todos, strict=True)
    dropped = [piece for piece, todo in pairs if todo["status"] == "cancelled" and not piece.calls]
    return [piece for piece in worked | dict.fromkeys(listed.values()) if piece not in dropped]


def _likeliest(call: Call, waiting: list[Piece], tools: Mapping[str, ToolSpec]) -> Piece | None:
    unused = [one for one in waiting if not one.calls]
    alike = [one for one in unused if terms_of(one.content) & _terms_of_tool(call.tool, tools)]
    again = [one for one in waiting if one.calls and one.calls[-1].tool == call.tool]
    return next(iter([*alike, *again, *unused]), None)


def _unlisted(call: Call, tools: Mapping[str, ToolSpec]) -> Piece:
    summary = tools[call.tool].summary if call.tool in tools else "Do the task."
    return Piece(summary or f"Call {call.tool}.", is_by_model=False)


def with_own_words(
    pieces: list[Piece], passages: list[str], tools: Mapping[str, ToolSpec], *, is_brief: bool
) -> Iterator[str]:
    """Give pieces the task's words, since a todo may leave out an `if` or add a sample's details.

    Yields a warning for each rule, and each sentence that begins like a tool, that no piece does.
    """
    verbs = _READS.union(*(_terms_of_tool(name, tools) for name in tools))
    own: dict[Piece, list[str]] = {piece: [] for piece in pieces}
    before: list[Piece] = []
    for sentence in (one for text in passages for one in sentences_of(_MARKER.sub("", text))):
        doing = [piece for piece in pieces if _does(piece, sentence, tools)]
        if not is_rule(sentence):
            is_passed_over = not doing and bool(terms_of(sentence.partition(" ")[0]) & verbs)
            before, doing, is_passed_over = (
                doing,
                doing if is_brief else [],
                is_passed_over and is_brief,
            )
        elif has(STOPS, sentence):
            doing += [
                piece for piece in pieces if piece not in (*doing, *before) and not own[piece]
            ]
            is_passed_over = not doing
        else:
            # A rule that only names a thing, as in "only do that for members", may be for any step.
            is_placed = any(_names_action(piece, sentence, tools) for piece in doing)
            is_placed &= not has(REFERS_BACK, sentence)
            is_passed_over = not is_placed or has(ASKS_CONSENT, sentence)
            doing += [piece for piece in before if piece not in doing and not is_placed]
        if len(doing) == 1 and not (is_passed_over or has(STOPS, sentence)):
            doing[0].is_by_model = False
        for piece in doing:
            own[piece].append(sentence)
        if is_passed_over:
            yield f'No step comes of "{shorten(sentence, 100)}"'
    for piece, sentences in own.items():
        if sentences:
            todo = f"{piece.content} The task says: " if piece.is_by_model else ""
            piece.content = todo + " ".join(sentences)


def _does(piece: Piece, sentence: str, tools: Mapping[str, ToolSpec]) -> bool:
    said, planned = terms_of(unmarked(sentence)), terms_of(piece.content)
    shared = len(said & planned)
    is_worded_alike = shared > 0 and shared * 2 >= min(len(said), len(planned))
    return is_worded_alike or any(said & _terms_of_tool(one.tool, tools) for one in piece.calls)


def _names_action(piece: Piece, sentence: str, tools: Mapping[str, ToolSpec]) -> bool:
    names = [call.tool for call in piece.calls]
    texts = [piece.content, *names, *(tools[name].summary for name in names if name in tools)]
    verbs = " ".join(word for text in texts for word in words_of(text)[:1])
    return bool(terms_of(verbs) & terms_of(unmarked(sentence)))


def _terms_of_tool(name: str, tools: Mapping[str, ToolSpec]) -> frozenset[str]:
    """Those of its name, and the verb that its description begins with."""
    verb = tools[name].summary.partition(" ")[0] if name in tools else ""
    return terms_of(f"{name} {verb}") - _READS
