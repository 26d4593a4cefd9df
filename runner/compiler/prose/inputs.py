"""The inputs that a brief names in its prose."""

import re
from collections.abc import Collection

from runner.compiler.asking import Asker
from runner.compiler.parsed import Passage
from runner.compiler.prose import clauses, cues, lessons
from runner.compiler.prose.memo import Memo
from runner.compiler.words import as_name, terms_of

_NAMES = {"type": "array", "items": {"type": "string", "maxLength": 40}, "maxItems": 12}


def find_inputs(
    goal: str, prose: list[Passage], parameters: Collection[str], asker: Asker, memo: Memo
) -> list[str]:
    """`parameters` are those of all the tools. A name must be made of the brief's own words."""
    texts = [goal, *(one.text for one in prose)]
    certain = [one.text for one in prose if one.section == "Inputs"]
    is_english = clauses.is_english(" ".join(texts[1:]))
    about = (
        _without_its_actions(sentence)
        for text in texts
        for sentence in clauses.sentences(text)
        if text in certain or not is_english or clauses.has(cues.NAMES_INPUTS, sentence)
    )
    if not (question := " ".join(dict.fromkeys(about))[: asker.budget]):
        return []

    def ask() -> list[str]:
        answer = asker.ask(lessons.INPUTS, question, {"inputs": _NAMES}, "the inputs")["inputs"]
        names = (as_name(one) for one in answer if terms_of(one) <= terms_of(question))
        return list(dict.fromkeys(_as_tools_say(one, parameters) for one in names if terms_of(one)))

    return memo.once(memo.key("inputs", question), ask)


def _without_its_actions(sentence: str) -> str:
    """`Given a name, greet them` names its inputs in its opening alone."""
    setting = "".join(one.setting for one in clauses.clauses(sentence)[:1])
    lists_more = re.match(r"[\w-]+(?: [\w-]+)? ?(?:,|and )", sentence[len(setting) + 2 :])
    return f"{setting}." if clauses.has(cues.NAMES_INPUTS, setting) and not lists_more else sentence


def _as_tools_say(name: str, parameters: Collection[str]) -> str:
    """`post_title` is `title`, if that is what the tools take."""
    words = name.removeprefix("the_").split("_")
    forms = ["_".join(words[start:]) for start in range(len(words))]
    if words[0] in ("name", "id") and words[1:2] == ["of"]:
        forms += [words[-1], f"{words[-1]}_{words[0]}"]
    forms += ["_".join(words[:-1])] if words[-1] == "name" else []
    known = (form for form in forms if form in parameters and form not in ("id", "name"))
    return next(known, forms[0])
