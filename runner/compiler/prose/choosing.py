"""Choosing the tool for a step."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from runner.compiler.asking import Asker, one_of
from runner.compiler.prose import lessons
from runner.compiler.shortlist import Shortlist, closest, parameters_of
from runner.compiler.stated import QUOTE
from runner.compiler.words import as_name, plural, terms_of
from runner.workflow import ToolSpec
from runner.workflow.wording import quoted

# No tool may have these names.
AGENT, APPROVAL, NOTHING, _NO_TOOL = "agent", "approval", "no step", "no tool"
_OTHER_CHOICES = {
    AGENT: "Write, compose, draft, summarise, translate, classify, decide or judge something.",
    _NO_TOOL: "None of these can do it.",
    APPROVAL: "Ask a person for approval.",
    NOTHING: "The text is only a remark, and asks for no action.",
}
_RETURNS = re.compile(r"\b[Rr]eturns? (?:the|its|an?) ([\w']+(?: (?!there)\w+(?=\.?$))?)")
_TAKES_THOUGHT = re.compile(
    r"\b(?:write|compose|draft|word|summar|translat|classif|categori|decide|judge|assess|explain"
    r"|suggest|re(?:write|phrase|view)|pick|choose|describe|think|work out|come up|analy)",
    re.IGNORECASE,
)


class Choice(NamedTuple):
    tool: str
    noun: str
    is_far: bool = False
    """The step and the tool have no word in common."""


class Chooser:
    def __init__(self, tools: Mapping[str, ToolSpec], asker: Asker) -> None:
        others = [
            ToolSpec.model_construct(name=n, description=d) for n, d in _OTHER_CHOICES.items()
        ]
        self._shortlist = Shortlist([*tools.values(), *others], asker.budget)
        self._tools, self._asker = tools, asker

    def choose(
        self,
        step: str,
        nouns: Collection[str],
        others: Collection[str],
        among: Collection[str] | None = None,
    ) -> Choice:
        """One of the tools, or of those `among`, or else one of the `others`."""
        # A small model that is offered an agent takes it for any step that is worded loosely.
        thinks = _TAKES_THOUGHT.search(QUOTE.sub("", step))
        others = [_NO_TOOL if name == AGENT and not thinks else name for name in others]
        scores = {
            name: score
            for name, score in self._shortlist.scores(step, nouns).items()
            if name in others or (name not in _OTHER_CHOICES and (among is None or name in among))
        }
        offered = self._shortlist.offer(scores, others)
        question = "\n".join(["Tools:", *offered.values(), "", f"Step: {step}"])
        if near := [name for name in closest(scores) if name in offered]:
            question += f"\nClosest in wording: {', '.join(near)}"
        keys = {"tool": one_of(list(offered)), "result": {"type": "string", "maxLength": 30}}
        answer = self._asker.ask(lessons.TOOL, question, keys, f"the tool for {quoted(step)}")
        is_noun = answer["result"].replace("_", " ").replace(" ", "").isalnum()
        noun = as_name(answer["result"]) if is_noun else ""
        if (spec := self._tools.get(answer["tool"])) is None:
            return Choice(AGENT if answer["tool"] == _NO_TOOL else answer["tool"], noun)
        return Choice(spec.name, self._noun(spec, step, noun), not scores[spec.name])

    def _noun(self, spec: ToolSpec, step: str, suggested: str) -> str:
        """What the tool says that it returns, or what other tools call the thing that it makes."""
        if declared := declared_noun(spec):
            return declared
        if returned := _RETURNS.search(spec.summary):
            return as_name(returned[1].replace("'s", ""))
        if spec.may_change_things:
            return ""
        own, made = terms_of(" ".join(parameters_of(spec))), terms_of(step) & terms_of(spec.summary)
        taken = (name for other in self._tools.values() for name in parameters_of(other))
        nouns = [*(name for name in taken if terms_of(name) <= made), suggested]
        return as_name(next((noun for noun in nouns if not terms_of(noun) <= own), ""))

    def named_by(self, text: str) -> list[str]:
        """The tools that a phrase is close to, if their names hold its first word."""
        verb = terms_of(next((word for word in text.split() if terms_of(word)), ""))
        near = closest(self._shortlist.scores(text, ()))
        return [name for name in near if name in self._tools and verb & terms_of(name)]

    def resembles_a_step(self, text: str) -> bool:
        return self._shortlist.knows_verb(text)


def declared_noun(spec: ToolSpec) -> str:
    if listed := spec.returns.get("items", {}).get("$ref"):
        return plural(as_name(listed.rpartition("/")[2]))
    return as_name(spec.returns.get("title", ""))
