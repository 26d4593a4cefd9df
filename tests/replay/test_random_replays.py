"""On random workflows, a replay must agree with really running the new version."""

import copy
import os
import random

import pytest

from runner import Client, InvalidWorkflowError, PermanentError
from runner.sandbox.simulated_worker import without_indexes
from runner.testing import Harness
from tests.support import flow

SEEDS = int(os.environ.get("TEST_REPLAY_SEEDS", 20))


def echo(value=None):
    return value


def broken(value=None):
    raise PermanentError("no")


def random_steps(pick, prefix, seen, depth):
    steps = []
    for number in range(pick.randint(2, 5 - depth)):
        id, own = f"{prefix}{number}", [step["id"] for step in steps]
        read = f"{{{{ ['{id}', {pick.choice([*seen, *own])}] }}}}"
        call = {"tool": "echo", "args": {"value": read}}
        kinds = [
            call,
            call | {"undo": {"tool": "echo", "args": {"value": "{{ output }}"}}},
            call | {"forEach": "{{ [1, 2] }}"},
            call | {"when": f"{{{{ {read[2:-2]} | tojson | length % 2 == 0 }}}}"},
            call | {"always": True},
            call | {"onFailure": own[-1:]} if own else call,
            call | {"tool": "broken", "onError": pick.choice(["continue", "fail", "undo"])},
            {"value": read},
            {"sleep": "1h"},
            {"approval": "Go?"},
            {"workflow": "child", "args": {"n": read}},
        ]
        if not depth and pick.random() < 0.2:
            inner = random_steps(pick, f"{id}_", ["item", *own], 1)
            kinds = [{"forEach": "{{ [1, 2] }}", "steps": inner}]
        steps.append({"id": id, **copy.deepcopy(pick.choice(kinds))})
    return steps


def changed(pick, steps):
    steps = copy.deepcopy(steps)
    everywhere = [inner for step in steps for inner in step.get("steps", [step])]
    victim = pick.choice([step for step in everywhere if step.get("tool") == "echo"] or [{}])
    victim |= pick.choice([{"args": {"value": "other"}}, {"when": "{{ false }}"}])
    return steps


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_replay_reports_only_true_changes_and_hides_none(empty_site, seed):
    pick = random.Random(seed)
    with Harness() as harness, Client() as client:
        harness.use(echo, broken)
        inside = {"id": "inside", "tool": "echo", "args": {"value": "{{ input.n }}"}}
        harness.add(flow(inside, name="child"))
        while True:
            try:
                steps = random_steps(pick, "s", ["input"], 0)
                old, new = (harness.add(flow(*one)) for one in (steps, changed(pick, steps)))
                break
            except InvalidWorkflowError:
                continue
        for step in client.workflow(str(old)).all_steps():
            if step.waits_for == "approval":
                (harness.approve if pick.random() < 0.7 else harness.refuse)(step.id)
        before, after = harness.run(str(old), 1), harness.run(str(new), 1)
        assert client.replay(before.id, old.version).is_same, steps
        found = client.replay(before.id, new.version)
    was, now = ({call.step: call.args for call in run.calls} for run in (before, after))
    truth = {step for step in was | now if was.get(step) != now.get(step)}
    reported = {change.step for change in found.changes if change.tool != "approval"}
    unknown = tuple(f"{one.step}." for one in found.unknown)
    failing = {without_indexes(call.step) for call in after.calls if call.error}
    if failing & {without_indexes(one.step) for one in (*found.changes, *found.unknown)}:
        return  # A replay says that it takes such a call to succeed.
    assert reported <= truth, steps
    assert all(f"{without_indexes(step)}.".startswith(unknown) for step in truth - reported), steps
