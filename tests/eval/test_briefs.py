"""The briefs themselves. A failure here names an unseen brief, and shows nothing of it."""

import re
from collections import Counter
from datetime import date
from functools import cache

import pytest

from runner import PermanentError
from runner.tools import load_tools
from tests.eval.cases import BRIEFS, Holding
from tests.eval.expected import BRIEF_SETS, CASES
from tests.eval.tools.data import at_cursor, on_page
from tests.support.site import ROOT

TODAY = date(2030, 3, 1)
HARD = [case for case in CASES if case.set != "easy"]
DIFFICULTIES = """amounts approval approval-above boundary clean-up days each-if flattening grouping
guard limit message model numbering otherwise out-of-order paging pairing polling totals"""
CLOCK_TIME = r"\b\d{1,2}:\d\d\b|\b\d{1,2} (Uhr|[ap]m)\b|half past|o'clock"


def runs_of_five(text):
    words = re.findall(r"\w+", text.lower().replace("\\n", " ").replace("_", " "))
    return {tuple(words[start : start + 5]) for start in range(len(words) - 4)}


def refuse(what, names):
    if names:
        pytest.fail(f"{what}: {', '.join(names)}", pytrace=False)


def require(what, holds, cases=CASES):
    refuse(f"not true that {what}", [case.name for case in cases if not holds(case)])


def text_of(case):
    return case.brief.read_text(encoding="utf-8")


@cache
def outcomes_of(name):
    case = next(case for case in CASES if case.name == name)
    try:
        return [case.expected(trial, TODAY) for trial in case.trials]
    except Exception as error:  # A traceback would show the reference.
        kind = type(error).__name__
    return refuse(f"its reference raises {kind}", [name])


def test_every_brief_is_prose_and_has_a_case():
    assert sorted(BRIEFS.glob("*/*")) == sorted(case.brief for case in CASES)
    titles = Counter(text_of(case).partition("\n")[0] for case in CASES)
    names = Counter(case.name for case in CASES)
    require("its name is its own", lambda case: names[case.name] == 1)
    require("its title is its own", lambda case: titles[text_of(case).partition("\n")[0]] == 1)
    require("it begins with a title", lambda case: text_of(case).startswith("# "))
    require("it holds no call", lambda case: "`" not in text_of(case))
    require("it has trials or lacks a fact", lambda case: bool(case.trials) != bool(case.lacks))


def test_no_workflow_that_ignores_its_input_can_pass():
    def varies(case):
        effects = {repr(one.effects) for one in outcomes_of(case.name) if one.trial.approve}
        return bool(effects - {"[]"}) and (len(effects) >= 2 or bool(case.schedule))

    require("it does something else on another input", varies, [c for c in CASES if c.trials])


def test_every_approval_is_both_given_and_refused():
    def is_tried_both_ways(case):
        return {one.refused for one in outcomes_of(case.name) if one.approvals} in (
            set(),
            {True, False},
        )

    require("a trial refuses, and another does not", is_tried_both_ways)


def test_a_brief_names_the_inputs_of_its_trials():
    def names_them(case):
        text, names = text_of(case), {name for trial in case.trials for name in trial.input}
        if "## Inputs" in text:
            return set(re.findall(r"^- (\w+) \(\w+\): ", text, re.MULTILINE)) == names
        return all(re.search(name.replace("_", r"[\s_]"), text) for name in names)

    require("it names its inputs", names_them, [case for case in HARD if case.trials])


def test_a_brief_has_a_schedule_exactly_if_it_states_a_time():
    require(
        "a time goes with a schedule",
        lambda case: bool(re.search(CLOCK_TIME, text_of(case))) == bool(case.schedule),
    )
    scheduled = [case for case in CASES if case.schedule]
    require("it needs no input", lambda case: not any(t.input for t in case.trials), scheduled)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("easy", (24, 0, 0, 2, 0, 0)),
        ("reacting", (9, 0, 0, 0, 0, 0)),
        ("tuning", (42, 7, 4, 2, 4, 4)),
        ("unseen", (21, 4, 2, 1, 2, 2)),
    ],
)
def test_the_make_up_of_a_set(name, counts):
    cases = BRIEF_SETS[name]
    found = {
        "briefs": len(cases),
        "lacking a fact": sum(bool(case.lacks) for case in cases),
        "scheduled": sum(bool(case.schedule) for case in cases),
        "with a model": sum(any(one.agent_material for one in outcomes_of(c.name)) for c in cases),
        "German": sum(case.language == "de" for case in cases),
        "Spanish": sum(case.language == "es" for case in cases),
    }
    assert found == dict(zip(found, counts, strict=True))


def test_tuning_and_unseen_have_each_difficulty_about_as_often():
    tuning, unseen = (
        Counter(word for case in BRIEF_SETS[name] for word in case.shows.split())
        for name in ("tuning", "unseen")
    )
    words = DIFFICULTIES.split()
    refuse("is not in both sets, or is unknown", sorted(set(words) ^ set(tuning & unseen)))
    refuse("is unknown", sorted(set(tuning | unseen) - set(words)))
    refuse("is uneven", [word for word in words if abs(tuning[word] / 2 - unseen[word]) > 2])


@pytest.mark.parametrize(
    ("holding", "text", "holds"),
    [
        (Holding("Ada", "T-1"), "T-1 is for Ada", True),
        (Holding("Ada", "T-1"), "T-2 is for Ada", False),
        (Holding("Ada", without=["Bo"]), "Ada and Bo", False),
        (Holding(1234.5), "It is $1,234.50.", True),
        (Holding(1234.5), "Es sind 1.234,50 Euro", True),
        (Holding(2, 20.0), "2 items, 20 in all", True),
        (Holding(2), "12 items, 2.5 in all", False),
        (Holding(25), "2.5 or 2,5", False),
        (Holding(4), "version 4.2.0", False),
    ],
)
def test_open_wording_must_still_hold_the_facts(holding, text, holds):
    assert (text == holding) is holds


def test_pages_and_cursors_lead_through_all_the_items():
    items = [*"abcde"]
    assert [on_page(items, n) for n in (1, 2, 3)] == [(["a", "b"], 3), (["c", "d"], 3), (["e"], 3)]
    found, cursor = at_cursor(items, None)
    while cursor:
        more, cursor = at_cursor(items, cursor)
        found += more
    assert found == items
    assert (on_page([], 1), at_cursor([], None)) == (([], 1), ([], None))
    with pytest.raises(PermanentError):
        on_page(items, 0)


def test_no_prompt_holds_anything_from_the_briefs_or_their_tools():
    files = [path for path in (ROOT / "runner/compiler").rglob("*") if path.is_file()]
    assert files
    compiler = set().union(
        *(runs_of_five(path.read_text(errors="ignore")) for path in files if path.suffix != ".pyc")
    )
    compiler -= runs_of_five("greater than or equal to")  # It is the name of an operator.
    texts = {f"{case.set}/{case.brief.name}": [text_of(case)] for case in CASES}
    for module in {case.tools.__name__ for case in CASES}:
        texts[module] = [tool.function.__doc__ for tool in load_tools(module)]
    refuse(
        "five words in a row are also in runner/compiler",
        [name for name, parts in texts.items() if any(runs_of_five(p) & compiler for p in parts)],
    )
