"""Signs that a model decided something. One run shows only one outcome, so it is not frozen."""

import re
from collections.abc import Iterator
from typing import Any

from runner.compiler import stated
from runner.compiler.freezing.recording import Call
from runner.compiler.prose import clauses, cues
from runner.compiler.words import singular, terms_of
from runner.workflow.wording import quoted

_DECIDES = re.compile(
    r"\b(?:whether|only|otherwise|depending|as (?:fits|needed|appropriate))\b", re.I
)
_THINKS = re.compile(
    r"\b(decide|choose|pick|select|classify|categori[sz]e|judge|rate|score|assess|estimate"
    r"|translate|summari[sz]e|rewrite|rephrase|correct|proofread)\b",
    re.IGNORECASE,
)
_LEAVES_A_CHOICE = re.compile(
    r"\b(?:or|either|one of|between|at most|up to|no more than|such as|for example)\b"
    r"|\be\.g\.|\d ?(?:to|-) ?\d",
    re.IGNORECASE,
)
_PAGING = terms_of("next cursor more pages")


def decisions(text: str, rules: str, calls: list[Call], listed: str) -> Iterator[str]:
    """`rules` hold for all steps. `listed` is the text of the steps before this one."""
    tools = terms_of(" ".join(call.tool for call in calls))
    picks = any(clause.filter for clause in clauses.all_clauses(text))
    thinks = any(not terms_of(verb) <= tools for verb in _THINKS.findall(stated.unmarked(text)))
    if picks or thinks or clauses.has(cues.ANY_IF, text) or clauses.has(_DECIDES, text):
        yield "its text asks for a decision, and one run shows only one outcome"
    for rule in clauses.sentences(" ".join(rules.split())):
        is_rule = clauses.has(cues.RESTRICTS, rule) and not clauses.is_about_inputs(rule)
        if is_rule and terms_of(rule) & tools:
            yield f"it is subject to {quoted(rule)}"
    nouns = {singular(term) for term in terms_of(listed) | tools}
    for noun in sorted(nouns):
        if kinds := terms_of(" ".join(clauses.modifiers(text, noun))) - nouns:
            yield f"it is for some items only ({', '.join(sorted(kinds))})"
    keys = " ".join(key for call in calls if isinstance(call.result, dict) for key in call.result)
    if clauses.has(cues.MANY, text) and terms_of(keys) & _PAGING:
        yield "another run may have more pages to go through"


def is_one_of_several(constant: Any, text: str) -> bool:
    """Whether every sentence that states it offers others too, or gives it only as an example."""
    word = re.escape(str(constant))
    in_a_list = re.compile(
        rf"""\b{word}["']?, ["']?[\w-]+["']?[,.]|[:,] ["']?[\w-]+["']?, ["']?{word}\b"""
    )
    found = [
        one
        for line in text.splitlines()
        for one in clauses.sentences(line)
        if stated.is_stated(constant, one)
    ]
    return bool(found) and all(
        clauses.has(_LEAVES_A_CHOICE, one) or in_a_list.search(one) for one in found
    )
