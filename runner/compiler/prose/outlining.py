"""The outline of a brief: its inputs, and each thing to do with the tool that does it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from runner.compiler.asking import Asker, text_or_null
from runner.compiler.parsed import Passage
from runner.compiler.prose import clauses, lessons
from runner.compiler.prose.choosing import AGENT, APPROVAL, NOTHING, Choice, Chooser
from runner.compiler.prose.clauses import Clause
from runner.compiler.prose.memo import Memo
from runner.compiler.shortlist import parameters_of
from runner.compiler.words import as_name, terms_of, words_of
from runner.workflow import ToolSpec
from runner.workflow.names import RESERVED_NAMES
from runner.workflow.wording import quoted, shorten

_FOR_AGENTS = {"toolNames", "outputSchema", "maxTurns", "maxTokens"}
_MOST_INPUTS = 12


@dataclass(eq=False)
class Task:
    clause: Clause
    passage: Passage
    choice: Choice = Choice(NOTHING, "")  # noqa: RUF009
    check: str = ""
    """What must hold of its result."""


class Outliner:
    def __init__(
        self, tools: Mapping[str, ToolSpec], asker: Asker, memo: Memo, *, is_english: bool
    ) -> None:
        self.chooser = Chooser(tools, asker)
        self.remarks: list[str] = []
        """The sentences that became nothing."""
        self._tools, self._asker, self._memo, self._is_english = tools, asker, memo, is_english
        self._about_inputs: list[str] = []
        self._parameters = {name for spec in tools.values() for name in parameters_of(spec)}
        self._nouns = self._parameters.difference(*map(words_of, tools))

    def inputs(self, goal: str, prose: list[Passage]) -> list[str]:
        """Those that the prose names."""
        found = [(text, False) for text in clauses.sentences(goal)]
        for one in prose:
            found += [(text, one.section == "Inputs") for text in clauses.sentences(one.text)]
        self._about_inputs = list(
            dict.fromkeys(
                text
                for text, is_certain in found
                if is_certain or not self._is_english or clauses.names_inputs(text)
            )
        )
        if not (
            text := " ".join(map(clauses.about_inputs, self._about_inputs))[: self._asker.budget]
        ):
            return []
        key = self._memo.key("inputs", text)
        if (names := self._memo.recall(key)) is None:
            name = {"type": "string", "maxLength": 40}
            keys = {"inputs": {"type": "array", "items": name, "maxItems": _MOST_INPUTS}}
            answer = self._asker.ask(lessons.INPUTS, text, keys, "the inputs")["inputs"]
            named = (
                as_name(one) for one in answer if terms_of(one) and terms_of(one) <= terms_of(text)
            )
            names = list(dict.fromkeys(filter(None, map(self._as_tools_say, named))))
        self._memo.keep(key, names)
        return [name for name in names if name not in RESERVED_NAMES]

    def tasks(
        self, goal: str, prose: list[Passage], nouns: list[str], *, has_calls: bool
    ) -> list[Task]:
        section = (
            "Steps"
            if has_calls or any(p.section == "Steps" and p.is_item for p in prose)
            else "other"
        )
        has_list = has_calls or any(one.is_item and one.section == section for one in prose)
        tasks: list[Task] = []
        for passage in prose:
            if passage.section == "Output":
                tasks.append(Task(Clause(passage.text, "output"), passage))
            elif passage.section in ("Steps", section):
                for clause in self._clauses(passage, is_aside=has_list and not passage.is_item):
                    self._take(Task(clause, passage), tasks, nouns)
            elif passage.section == "other":
                self.remarks.append(passage.text)
        for clause in (one for text in clauses.sentences(goal) for one in clauses.clauses(text)):
            if clause.before and all(task.clause.kind != "approval" for task in tasks):
                tasks.insert(0, Task(clause, replace(prose[0], fields={})))
        for approval in [task for task in tasks if task.clause.kind == "approval"]:
            self._place(approval, tasks, nouns)
        return tasks

    def _place(self, approval: Task, tasks: list[Task], nouns: list[str]) -> None:
        """Put an approval before the step that it is about, wherever the brief mentions it."""
        clause, index = approval.clause, tasks.index(approval)
        own = [task for task in tasks if task.passage is approval.passage]
        about = own[-2] if clause.comes_first and own[1:] and own[-1] is approval else None
        if meant := self.chooser.named_by(clause.before):
            alike = [task for task in [*tasks[index:], *tasks] if task.choice.tool in meant]
            said = terms_of(clause.before)
            about = max(
                alike, key=lambda task: len(said & terms_of(task.clause.text)), default=None
            )
            if about is None:  # Nothing but `Ask me before watering it` says to water it.
                about = Task(
                    replace(
                        clause, text=f"Go on with {clause.before}.", kind="action", condition=""
                    ),
                    approval.passage,
                )
                about.choice = self._choose(
                    replace(about, clause=Clause(clause.before)), nouns, False
                )
                tasks.insert(index + 1, about)
        if about:
            tasks.remove(approval)
            approval.passage = replace(approval.passage, position=about.passage.position)
            tasks.insert(tasks.index(about), approval)

    def _as_tools_say(self, name: str) -> str:
        """`post_title` is `title`, if that is what the tools take."""
        words = name.removeprefix("the_").split("_")
        forms = ["_".join(words[start:]) for start in range(len(words))]
        if words[0] in ("name", "id") and words[1:2] == ["of"]:
            forms += [words[-1], f"{words[-1]}_{words[0]}"]
        forms += ["_".join(words[:-1])] if words[-1] == "name" else []
        return next((form for form in forms if form in self._parameters - {"id", "name"}), forms[0])

    def _clauses(self, passage: Passage, *, is_aside: bool) -> Iterator[Clause]:
        texts = [" ".join([passage.text, "; ".join(passage.details)]).strip().replace("; ", ", ")]
        if not passage.details:
            texts = [passage.text]
        elif clauses.governs(passage.text):
            lead = passage.text.rstrip(":")
            texts = [f"{lead}, {one[0].lower()}{one[1:]}" for one in filter(None, passage.details)]
        if passage.fields.keys() & _FOR_AGENTS:
            yield Clause(" ".join(texts))
        elif not self._is_english:
            yield from self._cut_by_model(" ".join(texts))
        else:
            for sentence in (one for text in texts for one in clauses.sentences(text)):
                found = clauses.clauses(sentence, self._nouns)
                if passage.is_item or self._asks_for_something(sentence, found[0], is_aside):
                    yield from found
                elif not (
                    sentence.endswith(":")
                    or (sentence in self._about_inputs and clauses.is_statement(sentence))
                ):
                    self.remarks.append(sentence)

    def _asks_for_something(self, sentence: str, first: Clause, is_aside: bool) -> bool:
        if sentence.endswith(":") or (
            clauses.is_statement(sentence) and clauses.names_inputs(sentence)
        ):
            return False
        return first.kind != "action" or not is_aside or self.chooser.resembles_a_step(first.text)

    def _cut_by_model(self, text: str) -> list[Clause]:
        key = self._memo.key("parts", text)
        if (parts := self._memo.recall(key)) is None:
            fields = {"if": text_or_null(len(text)), "do": {"type": "string", "minLength": 1}}
            part = {"type": "object", "properties": fields, "required": ["if", "do"]}
            keys = {
                "actions": {
                    "type": "array",
                    "items": part | {"additionalProperties": False},
                    "maxItems": 20,
                }
            }
            parts = self._asker.ask(lessons.PARTS, text, keys, f"the actions in {quoted(text)}")[
                "actions"
            ]
            if not all(terms_of(one["do"]) & terms_of(text) for one in parts):
                parts = [{"if": None, "do": text}]
        self._memo.keep(key, parts)
        self.remarks += [] if parts else [text]
        return [Clause(one["do"], condition=one["if"] or "") for one in parts]

    def _take(self, task: Task, tasks: list[Task], nouns: list[str]) -> None:
        """Make a clause a task of its own, a part of the task before it, or a remark."""
        clause, before = task.clause, tasks[-1] if tasks else None
        if clause.kind == "check" and before and before.clause.kind == "action":
            before.check = " and ".join(filter(None, [before.check, clause.text.rstrip(".")]))
            return
        if clause.kind not in ("action", "check"):
            tasks.append(task)
            return
        follows = (
            before is not None and before.passage is task.passage and before.clause.kind == "action"
        )
        may_be_remark = clause.opens_sentence and (follows or not task.passage.is_item)
        may_be_remark &= not (clause.condition or self.chooser.resembles_a_step(clause.text))
        task.choice = self._choose(task, nouns, may_be_remark)
        goes_on = (
            before
            and follows
            and task.passage.is_item
            and (
                task.choice.tool == NOTHING
                or (
                    task.choice.tool == before.choice.tool
                    and (may_be_remark or task.choice.tool == AGENT)
                )
            )
        )
        if before and goes_on:
            before.clause = replace(before.clause, text=f"{before.clause.text} {clause.text}")
        elif task.choice.tool == NOTHING:
            self.remarks.append(clause.whole)
        else:
            task.clause = replace(
                clause, kind="approval" if task.choice.tool == APPROVAL else "action"
            )
            tasks.append(task)
            nouns.append(task.choice.noun)

    def _choose(self, task: Task, nouns: list[str], may_be_remark: bool) -> Choice:
        if task.passage.fields.keys() & _FOR_AGENTS:
            return Choice(AGENT, "")
        text = task.clause.text
        others = [AGENT, *([NOTHING] if may_be_remark else [])]
        if not self._is_english or re.search(r"(?i)\b(approv|confirm|sign.off|permission)", text):
            others.append(APPROVAL)
        key = self._memo.key("tool", text)
        noted: Any = self._memo.recall(key)
        is_usable = noted and noted[0] in (*self._tools, *others)
        choice = Choice(*noted) if is_usable else self.chooser.choose(text, nouns, others)
        self._memo.keep(key, list(choice))
        return choice


def remark_warning(remark: str) -> str:
    return f'No step comes of "{shorten(remark, 100)}"'
