"""NESTFUL's plans against the validator. Skipped where the data is absent: see `NESTFUL_DIR`."""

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
        "valid": 208,
        "refused": 92,
        "unknown argument": 33,
        "mistyped argument": 32,
        "missing argument": 20,
        "unknown tool": 10,
        "undefined label": 6,
        "value not allowed": 5,
        "repeated label": 4,
    }


def test_a_valid_plan_survives_being_printed_as_a_brief(datasets, checked, tmp_path):
    specs = {dataset: plans.specs_of(dataset) for dataset in datasets}
    path, limits = tmp_path / "plan.md", Limits()
    for dataset, one in checked:
        if one.workflow:
            path.write_text(to_brief(one.workflow), encoding="utf-8")
            assert load(path, specs[dataset], limits).workflow == one.workflow, one.plan.name


def test_a_workflow_is_scored_by_its_tools_and_then_its_bindings(checked):
    dataset, one = checked[0]
    specs, steps = plans.specs_of(dataset), plans.to_document(one.plan)["steps"]

    def cause(*steps):
        return requests.compare(Workflow(name="mine", steps=steps), one.workflow, specs).cause

    first, second, *rest = steps
    assert cause(second, first, *rest) == ""
    assert cause(*steps, {"id": "more", "content": "Think."}) == "wrong tools"
    crossed = first | {"id": second["id"]}, second | {"id": first["id"]}
    assert cause(*crossed, *rest) == "wrong bindings"
