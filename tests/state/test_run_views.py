"""A state builds its steps when they are first read, and is the same in every other way."""

import copy
import pickle

import pytest

from runner import RunState
from runner.state import view_builder
from tests.support import chain

USES = {
    "attribute": lambda state: state.steps,
    "dict": lambda state: dict(state)["steps"] + [],
    "dump": lambda state: state.model_dump(exclude={"steps": {0: {"id"}}}),
    "json": lambda state: state.model_dump_json(by_alias=True),
    "repr": repr,
    "copy": lambda state: copy.deepcopy(state).steps,
    "pickle": lambda state: pickle.loads(pickle.dumps(state)),
    "equality": lambda state: state,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_state_is_like_one_that_was_given_its_steps(shared_site, use):
    run = shared_site.start(chain(2), 0)
    given = RunState(**dict(run.state()))
    assert [step.id for step in vars(given)["steps"]] == ["s1", "s2"]
    assert use(run.state()) == use(given) == use(run.state())


def test_waiting_for_outputs_builds_no_step(shared_site, monkeypatch):
    run = shared_site.start(chain(2), 0)
    run.cancel()
    monkeypatch.setattr(view_builder, "step_state", None)
    assert [state.status for state in shared_site.client.wait_all([run])] == ["cancelled"]


def test_the_schema_still_describes_the_steps():
    steps = RunState.model_json_schema(mode="serialization")["properties"]["steps"]
    assert steps["items"] == {"$ref": "#/$defs/StepState"}
