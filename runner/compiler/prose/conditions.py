"""From a condition in words to an expression."""

import re
from typing import NamedTuple

from runner.compiler.asking import ATTEMPTS, Asker, text_or_null
from runner.compiler.meaning import Interpreter, Meaning, Unclear
from runner.compiler.prose import lessons
from runner.compiler.stated import marked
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
_TESTS = {">": "gt", ">=": "ge", "<": "lt", "<=": "le", "==": "eq", "!=": "ne"}


class Condition(NamedTuple):
    expression: str
    loop: str | None
    """The list whose items it is about."""

    def negated(self) -> "Condition":
        return self._replace(expression=f"not ({self.expression})")

    def kept_items(self) -> str | None:
        """The list without the items that fail it, if filters can say that."""
        negation = re.fullmatch(r"not \((.*)\)|not (\S+)", self.expression)
        verb = "reject" if negation else "select"
        parts = [negation[1] or negation[2]] if negation else self.expression.split(" and ")
        expression = self.loop
        for part in parts:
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


def work_out(words: str, interpreter: Interpreter, asker: Asker) -> Condition | None:
    """`None` if no expression over the values can decide it."""
    plain = [value for value in interpreter.values if value.kind.main not in ("object", "array")]
    question = f"Values: {interpreter.values.listed(plain, asker.budget)}\nCondition: {words}"
    keys = {"expression": text_or_null(len(words) + 80)}
    for _ in range(ATTEMPTS):
        code = asker.ask(lessons.CONDITION, question, keys, f"a test of {quoted(words)}")[
            "expression"
        ]
        if code is None:
            break
        try:
            meaning = interpreter.expression(_as_worded(code, words), Kind.of("boolean"))
            return _checked(meaning, words)
        except Unclear as why:
            question += f"\nNot {code}, as {why}."
    return None


def _as_worded(code: str, words: str) -> str:
    """Small models mix up > and >=. Where the words are plain about it, they decide."""
    comparison = _COMPARISON.fullmatch(code)
    said = [test for test, one in _WORDINGS.items() if re.search(rf"\b(?:{one})\b", words, re.I)]
    if comparison and said and comparison["test"][0] == said[0][0]:
        return f"{comparison['left']} {said[0]} {comparison['right']}"
    return code


def _checked(meaning: Meaning, words: str) -> Condition:
    expression = meaning.written[3:-3]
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
