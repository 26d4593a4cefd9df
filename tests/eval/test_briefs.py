"""The briefs themselves. A failure here names an unseen brief, and shows nothing of it."""

import re
from datetime import date

import pytest

from runner.tools import load_tools
from tests.eval.cases import BRIEFS
from tests.eval.expected import tuning, unseen
from tests.support.site import ROOT

CASES = tuning.cases + unseen.cases
TODAY = date(2030, 3, 1)


def runs_of_five(text):
    words = re.findall(r"[a-z0-9]+", text.lower().replace("\\n", " "))
    return {tuple(words[start : start + 5]) for start in range(len(words) - 4)}


def refuse(what, names):
    if names:
        pytest.fail(f"{what}: {', '.join(names)}", pytrace=False)


def test_every_brief_is_prose_and_has_a_reference():
    assert sorted(BRIEFS.glob("*/*")) == sorted(case.brief for case in CASES)
    assert len({case.name for case in CASES}) == 24
    refuse("holds a call", [case.name for case in CASES if "`" in case.brief.read_text()])


def test_no_workflow_that_ignores_its_input_can_pass():
    def varies(case):
        outcomes = [case.expected(trial, TODAY).effects for trial in case.trials if trial.approve]
        return len(outcomes) >= 2 and all(outcomes) and outcomes[0] != outcomes[1]

    refuse("does the same on each input", [case.name for case in CASES if not varies(case)])


@pytest.mark.parametrize("cases", [tuning.cases, unseen.cases], ids=["tuning", "unseen"])
def test_both_halves_have_one_make_up(cases):
    texts = [case.brief.read_text() for case in cases]
    outcomes = [[case.expected(trial, TODAY) for trial in case.trials] for case in cases]
    make_up = {
        "briefs": len(cases),
        "declared inputs": sum("## Inputs" in text for text in texts),
        "paragraphs": sum(not re.search(r"^(1\.|-) ", text, re.MULTILINE) for text in texts),
        "refusals": sum(any(one.refused for one in each) for each in outcomes),
        "agent steps": sum(len(each[0].agent_material) for each in outcomes),
    }
    assert make_up == {
        "briefs": 12,
        "declared inputs": 6,
        "paragraphs": 2,
        "refusals": 2,
        "agent steps": 1,
    }


def test_no_prompt_holds_anything_from_the_briefs_or_their_tools():
    files = [path for path in (ROOT / "runner/compiler").rglob("*") if path.is_file()]
    assert files
    compiler = set().union(
        *(runs_of_five(path.read_text(errors="ignore")) for path in files if path.suffix != ".pyc")
    )
    texts = {f"{case.set}/{case.brief.name}": [case.brief.read_text()] for case in CASES}
    for module in {case.tools.__name__ for case in CASES}:
        texts[module] = [tool.function.__doc__ for tool in load_tools(module)]
    refuse(
        "five words in a row are also in runner/compiler",
        [name for name, parts in texts.items() if any(runs_of_five(p) & compiler for p in parts)],
    )
