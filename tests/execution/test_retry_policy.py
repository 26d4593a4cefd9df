import pytest

from runner.execution.retry_policy import back_off
from runner.workflow import Retry


@pytest.mark.parametrize(
    ("policy", "failures", "seconds"),
    [
        ({}, 1, 1),
        ({}, 3, 4),
        ({}, 10**6, 300),
        ({"delay": 0}, 10**6, 0),
        ({"delay": "10m"}, 2, 600),
        ({"factor": 1, "delay": "500ms"}, 9, 0.5),
    ],
)
def test_delays_grow_to_their_maximum(policy, failures, seconds):
    assert seconds <= back_off(Retry.model_validate(policy), failures) <= seconds * 1.1
