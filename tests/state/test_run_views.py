"""A state from `wait_all` builds its steps when they are first read."""

import copy
import pickle

import pytest

from runner import RunState
from runner.state.run_views import StepsOnDemand, fetched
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


@pytest.fixture
def run(shared_site):
    (run := shared_site.start(chain(2), 0)).cancel()
    return run


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_such_a_state_is_like_any_other(shared_site, run, use):
    _, first, second = shared_site.client.wait_all([run] * 3)
    assert isinstance(vars(first)["steps"], StepsOnDemand)
    assert use(first) == use(run.state()) == use(second)


def test_the_states_that_the_servers_mask_and_send_have_their_steps(shared_site, run):
    _, lazy = shared_site.client.wait_all([run] * 2)
    for state in (run.state(), run.wait(), fetched(lazy)):
        assert [step.id for step in vars(state)["steps"]] == ["s1", "s2"]


def test_the_schema_still_describes_the_steps():
    steps = RunState.model_json_schema(mode="serialization")["properties"]["steps"]
    assert steps["items"] == {"$ref": "#/$defs/StepState"}
