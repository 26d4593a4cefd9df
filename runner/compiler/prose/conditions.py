"""From a condition in words to an expression."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from runner.compiler.asking import Asker, one_of, text_or_null
from runner.compiler.meaning import Interpreter, Meaning, Unclear, fits
from runner.compiler.prose import lessons
from runner.compiler.stated import marked
from runner.compiler.values import Value
from runner.compiler.words import terms_of
from runner.workflow.kinds import Kind
from runner.workflow.wording import quoted

# The first that is found counts, so `no more than` stands before `more than`.
_WORDINGS = {
    "<=": r"at most|(?:no|not) (?:more than|over|above)|or (?:less|fewer|lower|under|below)|up to",
    ">=": r"at least|(?:no|not) (?:less than|fewer than|under|below)|or (?:more|higher|over|above)",
    ">": r"(?:more|greater|higher|larger|bigger|longer|older|heavier) than|over|above|exceeds?",
    "<": r"(?:less|fewer|lower|smaller|shorter|lighter) than|under|below",
}
_COMPARISON = re.compile(r"(?P<left>[^<>=!]+?) *(?P<test>[<>]=?|[=!]=) *(?P<right>[^<>=!]+)")
_MOST_CHOICES = 8
_NOTHINGS = ("0", "false", "none", "null", "''", '""')
_TESTS = {">": "gt", ">=": "ge", "<": "lt", "<=": "le", "==": "eq", "!=": "ne"}


class Condition(NamedTuple):
    expression: str
    loop: str | None
    """The list whose items it is about."""

    def negated(self) -> "Condition":
        return self._replace(expression=self.expression and f"not ({self.expression})")

    def kept_items(self) -> str | None:
        """The list without the items that fail it, if filters can say that."""
        expression = self.loop
        for written in self.expression.split(" and "):
            negation = re.fullmatch(r"not \((.*)\)|not (\S+)", written)
            verb, part = ("reject", negation[1] or negation[2]) if negation else ("select", written)
            comparison = _COMPARISON.fullmatch(part)
            field = re.fullmatch(r"item((?:\.\w+)*)", comparison["left"] if comparison else part)
            if not field or (comparison and re.search(r"\b(item|and|or)\b", comparison["right"])):
                return None
            test = [repr(_TESTS[comparison["test"]]), comparison["right"]] if comparison else []
            arguments = [repr(field[1][1:]), *test] if field[1] else test
            expression = (
                f"{expression} | {verb}{'attr' if field[1] else ''}({', '.join(arguments)})"
            )
        return expression


OF_EACH_ITEM = Condition("", "the items")
"""Stands for a condition on each item that no expression decides."""


def all_of(conditions: list[Condition]) -> Condition | None:
    if len(conditions) < 2:
        return next(iter(conditions), None)
    loops = {one.loop for one in conditions} - {None}
    if len(loops) > 1 or OF_EACH_ITEM in conditions:
        return OF_EACH_ITEM
    parts = (one.expression for one in conditions)
    joined = " and ".join(f"({part})" if " or " in part else part for part in parts)
    return Condition(joined, next(iter(loops), None))


def work_out(words: str, interpreter: Interpreter, asker: Asker) -> Condition | None:
    """`None` if no expression over the values can decide it."""
    plain = [value for value in interpreter.values if value.kind.main not in ("object", "array")]
    question = f"Values: {interpreter.values.listed(plain, asker.budget)}\nCondition: {words}"
    keys, about = {"expression": text_or_null(len(words) + 80)}, f"a test of {quoted(words)}"
    comparisons = list(_comparisons(words, plain))[:_MOST_CHOICES]
    for _ in range(2):
        code = asker.ask(lessons.CONDITION, question, keys, about)["expression"]
        try:
            if code is not None:
                meaning = interpreter.expression(_as_worded(code, words), Kind.of("boolean"))
                return _checked(meaning, words)
        except Unclear as why:
            question += f"\nNot {code}, as {why}."
        if comparisons:
            keys = {"expression": one_of(comparisons)}
            question += f"\nChoices: {'; '.join(comparisons)}"
        elif code is None:
            break
    return None


def _test_in(words: str) -> str | None:
    said = (test for test, one in _WORDINGS.items() if re.search(rf"\b(?:{one})\b", words, re.I))
    return next(said, None)


def _comparisons(words: str, values: list[Value]) -> Iterator[str]:
    """Where the words compare one number with something, the values that it could be."""
    test, said = _test_in(words), terms_of(words)
    numbers = [one for one in marked(words) if not isinstance(one, str)]
    if not test or len(numbers) > 1 or re.search(r"\band\b|(?<!or )\bnot (?:at|exceed)", words):
        return
    fitting = [value for value in reversed(values) if fits(value.kind, Kind.of("number"))]
    fitting.sort(key=lambda value: -len((value.own_terms | value.told) & said))
    tail = terms_of(" ".join(words.split()[-2:]))
    limits = numbers or [value.label for value in fitting if value.own_terms <= tail][:1]
    for value in (value for value in fitting if value.label not in limits):
        yield from (f"{value.label} {test} {limit}" for limit in limits)


def _as_worded(code: str, words: str) -> str:
    """Small models mix up > and >=. Where the words are plain about it, they decide."""
    comparison, test = _COMPARISON.fullmatch(code), _test_in(words)
    if comparison and test and comparison["test"][0] == test[0]:
        return f"{comparison['left']} {test} {comparison['right']}"
    return code


def _checked(meaning: Meaning, words: str) -> Condition:
    expression = meaning.written[3:-3]
    comparison, test = _COMPARISON.fullmatch(expression), _test_in(words)
    denies = re.search(r"\bnot\b|n't\b", re.sub(_WORDINGS[test], "", words) if test else words)
    is_plain = comparison and comparison["right"] in map(str, marked(words)) and not denies
    if comparison and test and is_plain and comparison["test"] != test:
        raise Unclear(f"the words say {test}")
    if (
        comparison
        and denies
        and comparison["test"] in ("==", test)
        and comparison["right"].lower() not in _NOTHINGS
    ):
        raise Unclear('it leaves out the "not"')
    for constant in marked(words):
        if str(constant) not in expression:
            raise Unclear(f"it leaves out {constant}")
    is_borne_out = marked(words) or any(value.terms & terms_of(words) for value in meaning.values)
    if not is_borne_out:
        raise Unclear("the condition is not about these values")
    loops = {value.loop for value in meaning.values} - {None}
    if len(loops) > 1:
        raise Unclear("it mixes the items of two lists")
    return Condition(expression, next(iter(loops), None))
