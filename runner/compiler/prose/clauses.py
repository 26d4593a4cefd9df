"""Cutting English into clauses, each one thing to do, with its condition.

A small model is good at choosing and poor at cutting, so the cutting is done here. Words within
quotation marks are never taken for joints.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from runner.compiler.stated import QUOTE
from runner.compiler.words import words_of


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("\n", "").replace("    ", ""), re.IGNORECASE)


_OBJECT = r"(?:the|an?|it|its|them|their|that|this|those|these|each|every|all|me|us|our|my|up)\b"
_NO_VERB = (
    r"(?:so|but|with|for|to|from|in|on|at|by|as|of|into|under|and|or|not|is|are|was|has|have)\b"
)
_CONSENT = r"""(?:ask|asking|(?:check|confirm)(?:ing)? (?:in )?with|run (?:it|this) (?:by|past))
    [ ](?:me|us|a (?:person|human))\b
    |\bmy (?:approval|ok|okay|go-ahead|permission|consent|confirmation|sign-off|say-so)
    |(?:wait|ask|pause|stop) for (?:me\b|(?:\w+ )?(?:approval|confirmation|sign-off|permission))
    |(?:get|request|require|need)s? (?:an? )?approval|(?:let|have) me (?:approve|confirm)
    |\bI(?: have|'ve)? (?:approve|agree|confirm|sign(?:ed)? off|say (?:yes|so))"""

_ENGLISH = _pattern(r"\b(?:the|and|with|this|that|it|each|from|of|to|then|for)\b")
_SENTENCE_END = re.compile(r"""(?:(?<=[.!?;])|(?<=[.!?]["']))(?<!\b\w\.\w\.) +|(?<=。)""")
_FILLER = _pattern(
    r"""(?:(?:and|then|next|now|first|finally|lastly|also|afterwards|after that|please|either way
    |in (?:any|either) case|(?:when|once) (?:that is |that's )?(?:done|finished)
    |(?:if|once|when) approved),? )*"""
)
_OTHERWISE = _pattern(r"(?:otherwise|or else|else|if not|if it (?:is not|isn't)(?=,)),? ")
_BEFORE_OTHERWISE = _pattern(r",? (?:and )?(?=otherwise\b)|, (?=(?:or )?else\b)")
_SETTING = _pattern(r"(?:given|for|each|every|once a|at|on) [^,]{1,100}(?:, an? [^,]{1,40}){0,8}, ")
_LOOP = _pattern(r"for (?:each|every|all|any|those)\b")
_IF = r"(?:only )?(?:(?P<unless>unless)|if|when|whenever|in case|provided(?: that)?) "
_IF_FIRST = _pattern(rf"{_IF}(?P<condition>.{{1,300}}?)(?:, then|,| then) ")
_IF_LAST = _pattern(
    rf"""(?<!check)(?<!see)(?<! out)(?<!decide)(?<!even)(?<!done)(?<! me),? (?:but )?{_IF}
    (?P<condition>[^,]+?)[.;]?$"""
)
_FILTER = _pattern(
    r"""\b(?:each|every|all|any|those|the ones)\b(?: [\w-]+){0,4}? (?:that|which|whose|where|
    over|above|under|below|worth|(?:\w+er|more|less) than) [^,]+"""
)
_JOINT = _pattern(
    rf""",? (?:and )?(?:then|finally|afterwards) |,? but (?=(?:first )?(?:{_CONSENT}))|
    (?:,? and|,) (?=(?!{_OBJECT}|{_NO_VERB}|\w+ing\b|\w+[^e]ed\b)[a-z-]+ (?:{_OBJECT}|["'`#]|\S+@))
    |,? and (?=(?:make sure|ensure|return)\b)"""
)
_ASKS = _pattern(_CONSENT)
_ASKS_FIRST = _pattern(rf"(?:{_CONSENT}).{{0,20}}\b(?:first|beforehand)\b")
_ASKS_LAST = _pattern(
    rf""",? (?:but )?(?:only )?(?:once|after|if|when|with|subject to|pending) (?:\w+ ){{0,2}}
    (?:{_CONSENT})[^,]*$"""
)
_BEFORE = _pattern(r"\bbefore (?:you |we |it )?([^,.]+)")
_RETURNS = _pattern(
    r"""^(?:return|output|give back|the (?:final )?(?:output|result) (?:is|should be))\b
    |as the (?:run's |job's )?(?:result|output)\W*$"""
)
_CHECKS = _pattern(
    r"""^(?:(?:it is |it's |this is )?done when:?|(?:make sure|ensure)(?: that)?
    |(?:check|verify) that) """
)
_STOPS = _pattern(r"(?:(?:stop|end|finish)(?: here| there| the (?:run|job))?|skip the rest)\W*$")
_IDLES = _pattern(r"(?:do nothing|leave (?:it|them)(?: alone| be)?|carry on|go on)\W*$")
_NAMES_INPUTS = _pattern(
    r"""\b(?:given|inputs?|takes|receives?|accepts?|expects?|needs|requires|parameters?|arguments?
    |provided?|supplied|(?:started|starts|run|runs|called) (?:\w+ ){0,4}(?:with|for)|
    (?:I|we|you)(?:'ll| will)? (?:give|pass|get|supply|name|tell|hand|specify))\b"""
)
_HAS_SUBJECT = _pattern(r"(?:this|it|its|you|I|we|the|there|each run|takes|runs|needs|inputs?)\b")
_MANY = _pattern(r"\b(?:each|every|all|them|those|these|ones)\b")


@dataclass(frozen=True)
class Clause:
    text: str
    kind: Literal["action", "approval", "output", "check", "stop", "nothing"] = "action"
    setting: str = ""
    """What its sentence begins with, such as `For each order`."""
    condition: str = ""
    is_negated: bool = False
    is_otherwise: bool = False
    """It is for when the condition before it does not hold."""
    opens_sentence: bool = False

    @property
    def action(self) -> str:
        is_loop = _LOOP.match(self.setting)
        return f"{self.setting}, {self.text[0].lower()}{self.text[1:]}" if is_loop else self.text

    @property
    def whole(self) -> str:
        """The clause as a sentence that stands alone."""
        condition = self.condition and f"{'unless' if self.is_negated else 'if'} {self.condition}"
        parts = [self.is_otherwise and "otherwise", self.setting, condition]
        if not (opening := ", ".join(filter(None, parts))):  # type: ignore[arg-type]
            return self.text
        return f"{opening[0].upper()}{opening[1:]}, {self.text[0].lower()}{self.text[1:]}"

    @property
    def comes_first(self) -> bool:
        return bool(_ASKS_FIRST.search(self.text))

    @property
    def before(self) -> str:
        """What an approval is to come before, if it says."""
        found = _BEFORE.search(self.text)
        return found[1] if found and self.kind == "approval" else ""

    @property
    def filter(self) -> str:
        """The words that pick some items of a list, as in `each order over 100`."""
        found = _FILTER.search(_masked(self.action))
        return self.action[found.start() : found.end()] if found else ""


def is_english(text: str) -> bool:
    count = len(words_of(text))
    return len(_ENGLISH.findall(text)) * 20 >= count or (count < 12 and text.isascii())


def speaks_of_many(text: str) -> bool:
    return bool(_MANY.search(_masked(text)))


def names_inputs(sentence: str) -> bool:
    return bool(_NAMES_INPUTS.search(_masked(sentence)))


def about_inputs(sentence: str) -> str:
    """`Given a name, greet them` names its inputs in its opening alone."""
    setting = "".join(one.setting for one in clauses(sentence)[:1])
    is_whole = setting and re.match(r"[\w-]+(?: [\w-]+)? ?(?:,|and )", sentence[len(setting) + 2 :])
    return f"{setting}." if names_inputs(setting) and not is_whole else sentence


def is_statement(sentence: str) -> bool:
    """Whether it says something of the job, as `This takes a name` does, and asks for nothing."""
    return bool(_HAS_SUBJECT.match(sentence)) and not _RETURNS.search(sentence)


def governs(lead: str) -> bool:
    """Whether the sub-items of this item are steps under it, as they are under `If it rains:`."""
    return any(one.match(lead.rstrip(":") + ", ") for one in (_LOOP, _IF_FIRST, _OTHERWISE))


def sentences(text: str) -> list[str]:
    return _split(text, _SENTENCE_END)


def clauses(sentence: str, nouns: Collection[str] = ()) -> list[Clause]:
    """`nouns` are words that begin no clause, as `body` does not in `and body "Hello"`."""
    found = [one for part in _split(sentence, _BEFORE_OTHERWISE) for one in _branch(part, nouns)]
    return [replace(one, opens_sentence=not index) for index, one in enumerate(found)]


def _branch(text: str, nouns: Collection[str]) -> Iterator[Clause]:
    """The clauses that share one opening."""
    _, text = _take(_FILLER, text)
    otherwise, text = _take(_OTHERWISE, text)
    settings = []
    while (taken := _take(_SETTING, text))[0]:
        settings.append(taken[0].rstrip(", "))
        text = taken[1]
    shared = Clause("", setting=", ".join(settings), is_otherwise=bool(otherwise))
    if opening := _IF_FIRST.match(_masked(text)):
        shared, text = _under(opening, text, shared), text[opening.end() :]
        if _ASKS.search(shared.condition):
            yield Clause("Ask me.", "approval")
            shared = replace(shared, condition="")

    for part in _split(text, _JOINT, nouns):
        action = _take(_FILLER, part)[1]
        if (ending := _ASKS_LAST.search(_masked(action))) and not _ASKS.match(action):
            yield replace(shared, text="Ask me.", kind="approval")
            action = action[: ending.start()]
        yield _clause(action, shared)


def _clause(text: str, shared: Clause) -> Clause:
    masked = _masked(text)
    if check := _CHECKS.match(masked):
        return replace(shared, text=_as_sentence(text[check.end() :]), kind="check")
    if not shared.condition and (ending := _IF_LAST.search(masked)):
        shared, text = _under(ending, text, shared), text[: ending.start()]
    clause = replace(shared, text=_as_sentence(text))
    if _STOPS.match(text) or _IDLES.match(text):
        return replace(clause, kind="stop" if _STOPS.match(text) else "nothing")
    if _ASKS.search(_masked(text)):
        return replace(clause, kind="approval")
    return replace(clause, kind="output") if _RETURNS.search(_masked(text)) else clause


def _under(match: re.Match[str], text: str, clause: Clause) -> Clause:
    condition = text[slice(*match.span("condition"))]
    return replace(clause, condition=condition, is_negated=bool(match["unless"]))


def _as_sentence(text: str) -> str:
    text = text.rstrip(",;: ") or "…"
    first = text[0].upper() if text.partition(" ")[0].isalpha() else text[0]
    return first + text[1:] + ("" if re.search(r"""[.!?。]["']?$""", text) else ".")


def _masked(text: str) -> str:
    """The text at its own length, with nothing to find within its quotations."""

    def blank(quote: re.Match[str]) -> str:
        inside = quote[0][1:-1]
        end = inside[-1] if inside.endswith((".", "!", "?")) and _ends_sentence(quote) else ""
        return f"{quote[0][0]}{'_' * (len(inside) - len(end))}{end}{quote[0][-1]}"

    return QUOTE.sub(blank, text)


def _ends_sentence(quote: re.Match[str]) -> bool:
    return quote.string[quote.end() + 1 : quote.end() + 2].isupper()


def _take(opening: re.Pattern[str], text: str) -> tuple[str, str]:
    match = opening.match(_masked(text))
    end = match.end() if match and match.end() < len(text) else 0
    return text[:end], text[end:]


def _split(text: str, joint: re.Pattern[str], nouns: Collection[str] = ()) -> list[str]:
    joints = (
        one
        for one in joint.finditer(_masked(text))
        if text[one.end() :].partition(" ")[0] not in nouns
    )
    edges = [0, *(edge for one in joints for edge in one.span()), None]
    parts = (text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [part for part in parts if words_of(part)]
