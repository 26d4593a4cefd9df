"""The cases of each set. What is expected of them is model-labelled, as are the briefs."""

from importlib import import_module

from tests.eval.expected import easy, reacting

_DOMAINS = ("library", "warehouse", "billing", "shop", "ops", "helpdesk")

BRIEF_SETS = {"easy": easy.cases, "reacting": reacting.cases} | {
    name: [case for one in _DOMAINS for case in import_module(f"{__name__}.{name}.{one}").cases]
    for name in ("tuning", "unseen")
}
CASES = [case for cases in BRIEF_SETS.values() for case in cases]
