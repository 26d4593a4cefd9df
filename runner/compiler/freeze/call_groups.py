"""Assigning the tool calls of an `ask` run to the todos that they were made for."""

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

_PLANNING_TOOLS = ("todo_", "scratchpad_", "fail_step")
_READS = terms_of("get fetch find list look lookup load read retrieve search pull check see")
_MARKER = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+")


@dataclass(eq=False)
class CallGroup:
    content: str
    calls: list[Call] = field(default_factory=list)
    is_open: bool = True
    is_by_model: bool = True


def does_work(call: Call, tools: Mapping[str, ToolSpec]) -> bool:
    return call.tool in tools or not call.tool.startswith(_PLANNING_TOOLS)


def group_calls(
    todos: Sequence[Mapping[str, Any]], calls: list[Call], tools: Mapping[str, ToolSpec]
) -> list[CallGroup]:
    """One group for each todo, in order of work. A call belongs to the todo then in progress."""
    listed = {todo["id"].removeprefix(f"{ANSWER}."): CallGroup(todo["content"]) for todo in todos}
    worked, current = dict[CallGroup, None](), None
    for call in calls:
        status = call.args.get("status")
        if call.tool == "todo_update" and (group := listed.get(str(call.args.get("id")))):
            if status == "in_progress":
                current = group
            elif status in ("done", "cancelled"):
                group.is_open, worked[group] = False, None
                current = None if current is group else current
        elif does_work(call, tools):
            waiting = [one for one in listed.values() if one.is_open]
            group = current or _likeliest(call, waiting, tools) or _unlisted(call, tools)
            group.calls.append(call)
            worked[group] = None
    pairs = zip(listed.values(), todos, strict=True)
    dropped = [group for group, todo in pairs if todo["status"] == "cancelled" and not group.calls]
    return [group for group in worked | dict.fromkeys(listed.values()) if group not in dropped]


def _likeliest(
    call: Call, waiting: list[CallGroup], tools: Mapping[str, ToolSpec]
) -> CallGroup | None:
    unused = [one for one in waiting if not one.calls]
    alike = [one for one in unused if terms_of(one.content) & _terms_of_tool(call.tool, tools)]
    again = [one for one in waiting if one.calls and one.calls[-1].tool == call.tool]
    return next(iter([*alike, *again, *unused]), None)


def _unlisted(call: Call, tools: Mapping[str, ToolSpec]) -> CallGroup:
    summary = tools[call.tool].summary if call.tool in tools else "Do the task."
    return CallGroup(summary or f"Call {call.tool}.", is_by_model=False)


def describe_in_task_words(
    groups: list[CallGroup], passages: list[str], tools: Mapping[str, ToolSpec], *, is_brief: bool
) -> Iterator[str]:
    """Describe each group in the task's own sentences.

    The model's text for a todo may drop an `if`, or add details of the sample. This yields a
    warning for each rule, and each sentence that starts with a tool's verb, that no group carries
    out.
    """
    verbs = _READS.union(*(_terms_of_tool(name, tools) for name in tools))
    own: dict[CallGroup, list[str]] = {group: [] for group in groups}
    before: list[CallGroup] = []
    for sentence in (one for text in passages for one in sentences_of(_MARKER.sub("", text))):
        doing = [group for group in groups if _does(group, sentence, tools)]
        if not is_rule(sentence):
            is_passed_over = not doing and bool(terms_of(sentence.partition(" ")[0]) & verbs)
            before, doing, is_passed_over = (
                doing,
                doing if is_brief else [],
                is_passed_over and is_brief,
            )
        elif has(STOPS, sentence):
            doing += [
                group for group in groups if group not in (*doing, *before) and not own[group]
            ]
            is_passed_over = not doing
        else:
            # A rule that only names a thing, as in "only do that for members", may be for any step.
            is_placed = any(_names_action(group, sentence, tools) for group in doing)
            is_placed &= not has(REFERS_BACK, sentence)
            is_passed_over = not is_placed or has(ASKS_CONSENT, sentence)
            doing += [group for group in before if group not in doing and not is_placed]
        if len(doing) == 1 and not (is_passed_over or has(STOPS, sentence)):
            doing[0].is_by_model = False
        for group in doing:
            own[group].append(sentence)
        if is_passed_over:
            yield f'No step comes of "{shorten(sentence, 100)}"'
    for group, sentences in own.items():
        if sentences:
            todo = f"{group.content} The task says: " if group.is_by_model else ""
            group.content = todo + " ".join(sentences)


def _does(group: CallGroup, sentence: str, tools: Mapping[str, ToolSpec]) -> bool:
    said, planned = terms_of(unmarked(sentence)), terms_of(group.content)
    shared = len(said & planned)
    is_worded_alike = shared > 0 and shared * 2 >= min(len(said), len(planned))
    return is_worded_alike or any(said & _terms_of_tool(one.tool, tools) for one in group.calls)


def _names_action(group: CallGroup, sentence: str, tools: Mapping[str, ToolSpec]) -> bool:
    names = [call.tool for call in group.calls]
    texts = [group.content, *names, *(tools[name].summary for name in names if name in tools)]
    verbs = " ".join(word for text in texts for word in words_of(text)[:1])
    return bool(terms_of(verbs) & terms_of(unmarked(sentence)))


def _terms_of_tool(name: str, tools: Mapping[str, ToolSpec]) -> frozenset[str]:
    """The terms in a tool's name, and the verb that its description begins with."""
    verb = tools[name].summary.partition(" ")[0] if name in tools else ""
    return terms_of(f"{name} {verb}") - _READS
