"""Compiling NESTFUL's requests, and comparing each workflow with the plan that answers it."""

import json
import random
import re
from dataclasses import dataclass
from itertools import zip_longest

from runner.workflow import Workflow
from tests.eval.nestful.data import Dataset, Plan
from tests.eval.nestful.plans import REFERENCE, check, keys_in, specs_of
from tests.eval.outcomes import unmatched
from tests.eval.results import WRONG_TOOLS, Verdict

_TOOLS_FILE = """\
from tests.eval.nestful import data, tools

globals().update(tools.tools_of(data.read({folder!r}, {name!r})))
"""
_EXPRESSION = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_LOOKUP = re.compile(r"([A-Za-z_]\w*)((?:\.\w+|\[[^\]]*\])*)")
_CONVERSION = re.compile(r"\s*\|\s*(?:string|int|float|tojson|join\([^()]*\))$")
_QUOTED_KEY = re.compile(r"""\[(['"])(.*?)\1\]""")


@dataclass(frozen=True)
class RequestTask:
    dataset: Dataset
    plan: Plan
    answer: Workflow
    set = "nestful"
    schedule = None
    lacks = ()

    @property
    def name(self):
        return self.plan.name

    @property
    def tools(self):
        return _TOOLS_FILE.format(folder=str(self.dataset.folder), name=self.dataset.name)

    def brief(self, folder):
        text = f"# Request {self.name}\n\n{' '.join(self.plan.request.split())}\n"
        (path := folder / f"{self.name}.md").write_text(text, encoding="utf-8")
        return path

    def judge(self, bench, version, scheduled_input):
        return compare(bench.client.workflow(version), self.answer, specs_of(self.dataset))


def shuffled(datasets, seed):
    """The sound plans, from each set in turn, so that a larger sample extends a smaller one."""
    piles = []
    for dataset in datasets:
        pile = [
            RequestTask(dataset, one.plan, one.workflow)
            for one in check(dataset)
            if one.workflow and _reads_known_fields(one.plan, dataset.specs)
        ]
        random.Random(seed).shuffle(pile)
        piles.append(pile)
    return [task for turn in zip_longest(*piles) for task in turn if task]


def compare(workflow, answer, specs):
    """The order of independent calls, the names of steps and the output make no difference.

    Nor do conditions, which some requests state and no plan can. A named value stands for its
    expression.
    """
    wanted, found = (
        [step.tool or "(no tool)" for step in one.steps if step.kind != "value"]
        for one in (answer, workflow)
    )
    if sorted(wanted) != sorted(found):
        return Verdict(WRONG_TOOLS, _difference(wanted, found))
    wanted, found = _calls(answer, specs), _calls(workflow, specs)
    if sorted(wanted) != sorted(found):
        return Verdict("wrong bindings", _difference(wanted, found))
    return Verdict()


def _reads_known_fields(plan, specs):
    """Whether each reference begins with a field that the spec gives: no compiler knows others."""
    fields = {call["label"]: specs[call["name"]]["output_parameters"] for call in plan.calls}
    references = REFERENCE.findall(json.dumps([call["arguments"] for call in plan.calls]))
    return all(key in fields[label] for label, path in references for key in keys_in(path)[:1])


def _calls(workflow, specs):
    """Each call as text, with the whole call that it comes from in place of each reference.

    Many tools echo their arguments, so a field that has an argument's name counts as that argument.
    """
    inputs = workflow.inputs or {}
    known = {name: _text(one["default"], {}) for name, one in inputs.items() if "default" in one}
    for step in workflow.steps:
        if step.kind == "value":
            # One that maps a list is not its bare expression, and no plan has the like.
            value = {"each": step.for_each, "gives": step.value} if step.for_each else step.value
            known |= _named(step.id, value, known)
            continue
        parameters = specs[step.tool].parameters["properties"]
        defaults = {name: _text(one.get("default"), {}) for name, one in parameters.items()}
        args = {name: _text(value, known) for name, value in sorted(step.args.items())}
        given = [f"{name}={text}" for name, text in args.items() if text != defaults[name]]
        known[step.id] = f"{step.tool}({', '.join(given)})"
        known |= {f"{step.id}.{name}": text for name, text in args.items()}
    return [known[step.id] for step in workflow.steps if step.kind != "value"]


def _named(name, value, known):
    """The text of a value, and of each part of it that a later step could look up."""
    found = {name: _text(value, known)}
    if isinstance(value, dict):
        for key, part in value.items():
            found |= _named(f"{name}.{key}", part, known)
    elif isinstance(value, list):
        for index, part in enumerate(value):
            found |= _named(f"{name}[{index}]", part, known)
    elif whole := _EXPRESSION.fullmatch(str(value)):
        source = _QUOTED_KEY.sub(r".\2", whole[1])
        parts = (key for key in known if key.startswith((f"{source}.", f"{source}[")))
        found |= {name + key.removeprefix(source): known[key] for key in parts}
    return found


def _text(value, known):
    """A value, without regard to letter case or to a conversion between text and other types.

    The published plans pass a number or a list where text is wanted, which no tool would take.
    """

    def source(lookup):
        name, path = lookup[1], _QUOTED_KEY.sub(r".\2", lookup[2])
        return known.get(name + path) or known.get(name, f"<{name}>") + path

    match value:
        case dict():
            pairs = (f"{key}: {_text(part, known)}" for key, part in sorted(value.items()))
            return f"{{{', '.join(pairs)}}}"
        case list():
            return f"[{', '.join(_text(part, known) for part in value)}]"
        case float() if value.is_integer():
            return str(int(value))
    text = _EXPRESSION.sub(lambda one: _LOOKUP.sub(source, _CONVERSION.sub("", one[1])), str(value))
    return text.strip().casefold()


def _difference(wanted, found):
    missing, extra = unmatched(wanted, found)
    return "; ".join([*(f"missing {one}" for one in missing), *(f"made {one}" for one in extra)])
