"""Reading plans in NESTFUL's format, validating them, and scoring a workflow against them."""

import json
import re

import pytest

from runner.common.settings import Limits
from runner.compiler import load, to_brief
from runner.workflow import Workflow
from tests.eval.__main__ import parse, select
from tests.eval.nestful import data, miniature, plans, requests
from tests.eval.nestful.faults import faults_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return miniature.write(tmp_path_factory.mktemp("nestful"))


@pytest.fixture(scope="module")
def checked(folder):
    return [(dataset, one) for dataset in data.load(folder) for one in plans.check(dataset)]


def test_a_plan_is_refused_for_its_true_faults_and_no_others(checked):
    for dataset, one in checked:
        assert one.causes == faults_of(one.plan, dataset.specs), one.plan.name


def test_the_counts_by_cause(checked):
    counts = plans.counts(one for _, one in checked)
    assert counts == {"plans": 27, "valid": 6, "refused": 21} | dict.fromkeys(miniature.FAULTY, 3)


@pytest.mark.parametrize(
    "awkward",
    [r'"tool": "\w+\.\w+"', r'"from": ', r"\['\w+ \w+'\]"],
    ids=["tool with a dot", "argument called from", "key with a space"],
)
def test_an_awkward_name_survives_being_printed_as_a_brief(awkward, checked, tmp_path):
    dataset, workflow = next(
        (dataset, one.workflow)
        for dataset, one in checked
        if one.workflow and re.search(awkward, json.dumps(one.workflow.to_document()))
    )
    (path := tmp_path / "plan.md").write_text(to_brief(workflow), encoding="utf-8")
    assert load(path, plans.specs_of(dataset), Limits()).workflow == workflow


def test_a_workflow_is_scored_by_its_tools_and_then_its_bindings(checked):
    dataset, one = checked[0]
    specs, document = plans.specs_of(dataset), one.workflow.to_document()

    def cause(*steps):
        return requests.compare(Workflow(name="mine", steps=steps), one.workflow, specs).cause

    first, second, *rest = steps = json.loads(json.dumps(document["steps"]).replace("var", "my"))
    assert cause(second, first, *rest) == ""
    assert cause(*steps, {"id": "more", "content": "Think."}) == "wrong tools"
    crossed = first | {"id": second["id"]}, second | {"id": first["id"]}
    assert cause(*crossed, *rest) == "wrong bindings"


def test_a_named_value_stands_for_its_expression(checked):
    dataset, one = checked[0]
    specs, steps = plans.specs_of(dataset), one.workflow.to_document()["steps"]

    def cause(value, argument, **fields):
        """With the first argument that reads `var1` taken from a value."""
        mine = json.loads(json.dumps(steps))
        mine[place]["args"][key] = argument
        mine.insert(place, {"id": "named", "value": value, **fields})
        return requests.compare(Workflow(name="mine", steps=mine), one.workflow, specs).cause

    place, key, field = next(
        (place, key, found[1])
        for place, step in enumerate(steps)
        for key, value in step["args"].items()
        if (found := re.fullmatch(r"\{\{ var1\.(\w+) \}\}", str(value)))
    )
    right, wrong = (f"{{{{ {label}.{field} }}}}" for label in ("var1", "var2"))
    assert cause(right, "{{ named }}") == ""
    assert cause("{{ var1 }}", f"{{{{ named.{field} }}}}") == ""
    assert cause({"from": [right]}, "{{ named['from'][0] }}") == ""
    assert cause(wrong, "{{ named }}") == "wrong bindings"
    assert cause(right, "{{ named }}", forEach="{{ [1, 2] }}") == "wrong bindings"

    asking = {"id": "more", "tool": "ask_model", "args": {"prompt": "Think."}}
    with_model = Workflow(name="mine", steps=[*steps, asking])
    assert requests.compare(with_model, one.workflow, specs).cause == "wrong tools"


def test_a_sample_draws_on_all_three_sets(folder):
    tasks = select(["nestful"], parse(["--nestful", str(folder), "--sample", "3"]))
    assert (len(tasks), len({task.tools for task in tasks})) == (3, 3)
