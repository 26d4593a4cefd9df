"""Detecting that a step asked the model to decide something.

One run shows only one outcome of a decision, so such a step is not frozen. Freezing works without a
model, so this matches English words. A match can only leave a step as it was, and never adds
anything to a workflow.
"""

import re
from collections.abc import Iterator
from typing import Any

from runner.common.wording import quoted
from runner.compiler.brief.sentences import split_sentences
from runner.compiler.brief.typography import plain_prose
from runner.compiler.freeze import constants
from runner.compiler.freeze.recording import Call
from runner.compiler.freeze.word_matching import singular, terms_of, words_of


def _word_pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(alternatives)})", re.IGNORECASE)


MANY = _word_pattern(r"(?:each|every|all|them|those|these|ones)\b")
STOPS = _word_pattern(
    r"(?:(?:stop|end|finish)(?: here| there| the (?:run|job))?|skip the rest) ?(?:[.,;!]|$)"
)
REFERS_BACK = _word_pattern(r"(?:do|skip) (?:that|this|so|it)\b")
_SIGN_OFF = "approval|confirmation|sign.off|permission"
ASKS_CONSENT = _word_pattern(
    r"(?:ask|asking|(?:check|confirm)(?:ing)? (?:in )?with) (?:me|us|a (?:person|human))\b",
    r"run (?:it|this) (?:by|past) (?:me|us)\b",
    rf"my (?:{_SIGN_OFF}|ok|okay|go.ahead|consent|say.so)\b",
    rf"(?:wait|ask|pause|stop) for (?:me\b|(?:\w+ )?(?:{_SIGN_OFF}))",
    r"(?:let|have) me (?:approve|confirm)",
    r"I(?: have|'ve)? (?:approve|agree|confirm|sign(?:ed)? off|say (?:yes|so))",
    r"(?:approval|approves|sign.off|signs off|(?:okay|approve) (?:it|this|that) first)\b",
)
_DECIDES = _word_pattern(
    r"(?:if|unless|when|whenever|except|until|whether|only|otherwise|else|whose|depending)\b",
    r"(?:assuming|provided|in case|(?:as|so) long as|as (?:fits|needed|appropriate))\b",
    r"(?:each|every|all|any|those|the ones)\b(?: [\w-]+){0,4}? "
    r"(?:that|which|where|over|above|under|below|worth|(?:\w+er|more|less) than) ",
)
_FORBIDS = _word_pattern(r"(?:never|do not|don't)\b")
_CHECKS = _word_pattern(r"(?:done when|make sure|ensure|(?:check|verify) that|^return|^output)\b")
_THINKS = _word_pattern(
    r"(?:decide|choose|pick|select|classify|categori[sz]e|judge|rate|score|assess|estimate)\b",
    r"(?:translate|summari[sz]e|rewrite|rephrase|correct|proofread)\b",
)
_LEAVES_A_CHOICE = re.compile(
    r"\b(?:or|either|one of|between|at most|up to|no more than|such as|for example)\b"
    r"|\be\.g\.|\d ?(?:to|-) ?\d",
    re.IGNORECASE,
)
_EACH = _word_pattern(
    r"(?:each|every|all)(?: of)?(?: the| those| these| their| its)?((?: [\w-]+){2,4})"
)
_ENGLISH = _word_pattern(
    r"(?:the|and|with|this|that|it|each|from|of|to|then|for)\b",
    r"(?:if|their|its|them|they|are|every|when|by|up|you|your|my|otherwise)\b",
)
_PAGING = terms_of("next cursor more pages")


def has(pattern: re.Pattern[str], text: str) -> bool:
    """Whether the pattern occurs in the text outside quotation marks."""
    return bool(pattern.search(constants.QUOTE.sub("_", text)))


def sentences_of(text: str) -> list[str]:
    return split_sentences(plain_prose(text))


def is_rule(sentence: str) -> bool:
    return any(
        has(pattern, sentence) for pattern in (_DECIDES, _FORBIDS, _CHECKS, ASKS_CONSENT, STOPS)
    )


def is_english(text: str) -> bool:
    count = len(words_of(text))
    return len(_ENGLISH.findall(text)) * 20 >= count or (count < 12 and text.isascii())


def reasons_not_to_freeze(text: str, rules: str, calls: list[Call], listed: str) -> Iterator[str]:
    """Reasons not to freeze a step. `rules` apply to all steps; `listed` is earlier steps' text."""
    tools, plain = terms_of(" ".join(call.tool for call in calls)), constants.unmarked(text)
    if has(_DECIDES, text) or any(not terms_of(verb) <= tools for verb in _THINKS.findall(plain)):
        yield "its text asks for a decision, and one run shows only one outcome"
    for rule in sentences_of(rules):
        if (has(_DECIDES, rule) or has(_FORBIDS, rule)) and terms_of(rule) & tools:
            yield f"it is subject to {quoted(rule)}"
    nouns = {singular(term) for term in terms_of(listed) | tools}
    for noun in sorted(nouns):
        if kinds := terms_of(" ".join(_modifiers(plain, noun))) - nouns:
            yield f"it is for some items only ({', '.join(sorted(kinds))})"
    keys = " ".join(key for call in calls if isinstance(call.result, dict) for key in call.result)
    if has(MANY, text) and terms_of(keys) & _PAGING:
        yield "another run may have more pages to go through"


def _modifiers(text: str, noun: str) -> list[str]:
    """The words between `each` and a noun, as `overdue` in `each overdue loan`."""
    for words in map(words_of, _EACH.findall(text)):
        for at, word in enumerate(words):
            if word.startswith(noun):
                return words[:at]
    return []


def is_one_of_several(constant: Any, text: str) -> bool:
    """Whether every sentence that states it offers others too, or gives it only as an example."""
    word = re.escape(str(constant))
    in_a_list = re.compile(
        rf"""\b{word}["']?, ["']?[\w-]+["']?[,.]|[:,] ["']?[\w-]+["']?, ["']?{word}\b"""
    )
    found = [
        one
        for line in text.splitlines()
        for one in sentences_of(line)
        if constants.is_stated(constant, one)
    ]
    return bool(found) and all(has(_LEAVES_A_CHOICE, one) or in_a_list.search(one) for one in found)
