"""NESTFUL's plans against the validator. Skipped where the data is absent: see `NESTFUL_DIR`."""

import json
import re

import pytest

from runner.compiler import load, to_brief
from runner.settings import Limits
from runner.workflow import Workflow
from tests.eval.nestful import data, plans, requests
from tests.eval.nestful.faults import faults_of

FOLDER = data.default_folder()

pytestmark = pytest.mark.skipif(not data.is_present(FOLDER), reason=f"no NESTFUL in {FOLDER}")


@pytest.fixture(scope="module")
def datasets():
    return data.load(FOLDER)


@pytest.fixture(scope="module")
def checked(datasets):
    return [(dataset, one) for dataset in datasets for one in plans.check(dataset)]


def test_a_plan_is_refused_for_its_true_faults_and_no_others(checked):
    for dataset, one in checked:
        assert one.causes == faults_of(one.plan, dataset.specs), one.plan.name


def test_the_counts_by_cause(checked):
    assert plans.counts(one for _, one in checked) == {
        "plans": 300,
        "valid": 209,
        "refused": 91,
        "unknown argument": 33,
        "mistyped argument": 31,
        "missing argument": 20,
        "unknown tool": 10,
        "undefined label": 6,
        "value not allowed": 5,
        "repeated label": 4,
    }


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
