"""The outline of a brief: each thing to do, in order, with the tool that does it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from runner.compiler.asking import Asker, text_or_null
from runner.compiler.parsed import Passage
from runner.compiler.prose import clauses, cues, lessons
from runner.compiler.prose.choosing import AGENT, APPROVAL, NOTHING, Choice, Chooser
from runner.compiler.prose.clauses import Clause
from runner.compiler.prose.memo import Memo
from runner.compiler.shortlist import parameters_of
from runner.compiler.words import terms_of, words_of
from runner.workflow import ToolSpec
from runner.workflow.wording import quoted, shorten

_FOR_AGENTS = {"toolNames", "outputSchema", "maxTurns", "maxTokens"}
_NO_CHOICE = Choice(NOTHING, "")


@dataclass(eq=False)
class Task:
    clause: Clause
    passage: Passage
    choice: Choice = _NO_CHOICE
    check: str = ""
    """What must hold of its result."""


def remark_warning(remark: str) -> str:
    return f'No step comes of "{shorten(remark, 100)}"'


class Outliner:
    """`nouns` name the values at hand, and grow with each task."""

    def __init__(
        self,
        tools: Mapping[str, ToolSpec],
        asker: Asker,
        memo: Memo,
        nouns: list[str],
        *,
        is_english: bool,
    ) -> None:
        self.chooser = Chooser(tools, asker)
        self.tasks: list[Task] = []
        self.remarks: list[str] = []
        """The sentences that became nothing."""
        self._tools, self._asker, self._memo = tools, asker, memo
        self._nouns, self._is_english = nouns, is_english
        parameters = {name for spec in tools.values() for name in parameters_of(spec)}
        self._no_verbs = parameters.difference(*map(words_of, tools))

    def read(self, goal: str, prose: list[Passage], *, has_calls: bool) -> None:
        """Where nothing is listed as steps, the other sections hold them."""
        has_steps = has_calls or any(one.section == "Steps" and one.is_item for one in prose)
        sections = {"Steps"} if has_steps else {"Steps", "other"}
        has_list = has_steps or any(one.is_item and one.section in sections for one in prose)
        if all(one.text != goal for one in prose):
            self._read_goal(goal, replace(prose[0], fields={}, position=0))
        for passage in prose:
            if passage.section == "Output":
                self.tasks.append(Task(Clause(passage.text, "output"), passage))
            elif passage.section in sections:
                for clause in self._clauses(passage, is_aside=has_list and not passage.is_item):
                    self._take(Task(clause, passage))
            elif passage.section == "other":
                self._read_goal(passage.text, replace(passage, position=0))
                self.remarks.append(passage.text)

    def choose(self, text: str, *, may_be_remark: bool = False) -> Choice:
        others = [AGENT, *([NOTHING] if may_be_remark else [])]
        if not self._is_english or clauses.has(cues.HINTS_AT_APPROVAL, text):
            others.append(APPROVAL)
        noted = self._memo.recall(key := self._memo.key("tool", text))
        is_usable = noted and noted[0] in (*self._tools, *others)
        choice = Choice(*noted) if is_usable else self.chooser.choose(text, self._nouns, others)
        self._memo.keep(key, list(choice))
        return choice

    def _read_goal(self, text: str, passage: Passage) -> None:
        """A goal only describes, but a rule in it must not pass unseen."""
        for sentence in clauses.sentences(text):
            asking = [one for one in clauses.clauses(sentence) if one.kind == "approval"]
            self.tasks[:0] = [Task(replace(one, condition=""), passage) for one in asking]
            is_rule = clauses.has(cues.RESTRICTS, sentence) and not asking
            if is_rule and passage.section != "other" and not clauses.is_about_inputs(sentence):
                self.remarks.append(sentence)

    def _clauses(self, passage: Passage, *, is_aside: bool) -> Iterator[Clause]:
        texts = clauses.under(passage.text, passage.details)
        if passage.fields.keys() & _FOR_AGENTS:
            yield Clause(" ".join(texts))
        elif not self._is_english:
            yield from self._cut_by_model(" ".join(texts))
        else:
            for sentence in (one for text in texts for one in clauses.sentences(text)):
                found = clauses.clauses(sentence, self._no_verbs)
                if passage.is_item:
                    yield from found
                elif not (sentence.endswith(":") or clauses.is_about_inputs(sentence)):
                    is_idle = found[0].kind == "action" and not self.chooser.resembles_a_step(
                        found[0].text
                    )
                    self.remarks += [sentence] if is_aside and is_idle else []
                    yield from () if is_aside and is_idle else found
                elif clauses.has(cues.RESTRICTS, sentence) and sentence.endswith(":"):
                    self.remarks.append(sentence)

    def _cut_by_model(self, text: str) -> list[Clause]:
        fields = {"if": text_or_null(len(text)), "do": {"type": "string", "minLength": 1}}
        part = {"type": "object", "properties": fields, "required": list(fields)}
        listed = {"type": "array", "items": part | {"additionalProperties": False}, "maxItems": 20}
        about = f"the actions in {quoted(text)}"
        parts = self._memo.once(
            self._memo.key("parts", text),
            lambda: self._asker.ask(lessons.PARTS, text, {"actions": listed}, about)["actions"],
        )
        if not all(terms_of(one["do"]) & terms_of(text) for one in parts):
            return [Clause(text)]
        self.remarks += [] if parts else [text]
        return [Clause(one["do"], condition=one["if"] or "") for one in parts]

    def _take(self, task: Task) -> None:
        """Make a clause a task of its own, a part of the task before it, or a remark."""
        clause = task.clause
        before = self.tasks[-1] if self.tasks and self.tasks[-1].clause.kind == "action" else None
        sibling = before if before and before.passage is task.passage else None
        if clause.kind == "check" and before:
            before.check = " and ".join(filter(None, [before.check, clause.text.rstrip(".")]))
        elif clause.kind == "guard" and before:
            before.clause = clauses.with_condition(
                before.clause, clause.condition, clause.is_negated
            )
        elif clause.kind in ("guard", "ban"):
            self.remarks.append(clause.whole)
        elif clause.kind == "stop" and sibling and not (clause.condition or clause.is_otherwise):
            task.clause = replace(
                sibling.clause, text=clause.text, kind="stop", opens_sentence=False
            )
            self.tasks.append(task)
        elif clause.kind in ("action", "check"):
            self._take_action(task, sibling)
        else:
            self.tasks.append(task)

    def _take_action(self, task: Task, sibling: Task | None) -> None:
        clause, is_item = task.clause, task.passage.is_item
        is_loose = clause.opens_sentence and (sibling is not None or not is_item)
        may_be_remark = is_loose and not (
            clause.condition or self.chooser.resembles_a_step(clause.text)
        )
        is_for_agent = task.passage.fields.keys() & _FOR_AGENTS
        task.choice = (
            Choice(AGENT, "")
            if is_for_agent
            else self.choose(clause.text, may_be_remark=may_be_remark)
        )
        tool = task.choice.tool
        repeats = sibling and tool == sibling.choice.tool and (may_be_remark or tool == AGENT)
        if sibling and is_item and not clause.condition and (tool == NOTHING or repeats):
            sibling.clause = replace(sibling.clause, text=f"{sibling.clause.text} {clause.text}")
        elif tool == NOTHING:
            self.remarks.append(clause.whole)
        else:
            task.clause = replace(clause, kind="approval" if tool == APPROVAL else "action")
            self.tasks.append(task)
            self._nouns.append(task.choice.noun)
