"""Sharing out the calls of a task among its todos."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from runner.compiler.freezing.recording import Call
from runner.compiler.prose import clauses
from runner.compiler.prose.clauses import Clause
from runner.compiler.prose.outlining import remark_warning
from runner.compiler.shortlist import Shortlist, closest
from runner.compiler.words import terms_of
from runner.workflow import ToolSpec
from runner.workflow.tasks import ANSWER

_KEEPS_NOTES = ("todo_", "scratchpad_", "fail_step")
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
    shortlist, worked, current = Shortlist(tools.values(), 0), dict[Piece, None](), None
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
            piece = current or _likeliest(call, waiting, shortlist) or _unlisted(call, tools)
            piece.calls.append(call)
            worked[piece] = None
    pairs = zip(listed.values(), todos, strict=True)
    dropped = [piece for piece, todo in pairs if todo["status"] == "cancelled" and not piece.calls]
    return [piece for piece in worked | dict.fromkeys(listed.values()) if piece not in dropped]


def _likeliest(call: Call, waiting: list[Piece], shortlist: Shortlist) -> Piece | None:
    unused = [one for one in waiting if not one.calls]
    alike = [one for one in unused if call.tool in closest(shortlist.scores(one.content, ()))]
    again = [one for one in waiting if one.calls and one.calls[-1].tool == call.tool]
    return next(iter([*alike, *again, *unused]), None)


def _unlisted(call: Call, tools: Mapping[str, ToolSpec]) -> Piece:
    summary = tools[call.tool].summary if call.tool in tools else "Do the task."
    return Piece(summary or f"Call {call.tool}.", is_by_model=False)


def with_own_words(
    pieces: list[Piece], passages: list[str], tools: Mapping[str, ToolSpec], *, is_brief: bool
) -> Iterator[str]:
    """Give pieces the task's words, since a todo may leave out an `if` or add a sample's details.

    Yields a warning for each clause that no piece does.
    """
    shortlist, free = Shortlist(tools.values(), 0), list(pieces)
    for clause in (one for text in passages for one in clauses.all_clauses(_MARKER.sub("", text))):
        is_rule = (
            clause.condition or clause.is_otherwise or clause.filter or clause.kind != "action"
        )
        if not (is_rule or (is_brief and shortlist.knows_verb(clause.text))):
            continue
        if clause.kind == "stop":
            for piece in free:
                piece.content = f"{clause.whole} Otherwise: {piece.content}"
            return
        if found := _doing(clause, free, shortlist):
            found.content, found.is_by_model = clause.whole, False
            free.remove(found)
        elif is_rule or not any(_doing(clause, [piece], shortlist) for piece in pieces):
            yield remark_warning(clause.whole)


def _doing(clause: Clause, pieces: list[Piece], shortlist: Shortlist) -> Piece | None:
    if clause.kind != "action":
        return None
    meant, said = closest(shortlist.scores(clause.text, ())), terms_of(clause.text)
    calling = [piece for piece in pieces if any(call.tool in meant for call in piece.calls)]
    worded = [piece for piece in pieces if len(said & terms_of(piece.content)) * 2 >= len(said)]
    return next(iter([*calling, *worded]), None)
