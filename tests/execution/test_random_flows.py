"""Random workflows of every kind of step, with random cancels, skips and lost workers.

Each must end, run its clean-ups, be finished by retries, and leave no key in Redis. No clean-up may
start during a call before it, and each must see the results of the calls that finished.
"""

import os
import random
import time
from collections import Counter

import pytest

from runner import InputError
from runner.execution.clean_up_claim import with_finished_calls
from runner.execution.lease import Lease
from runner.runs.archiving import archive_batch
from runner.state.claims import Claims
from runner.state.plan import OUTPUT, Plan
from runner.state.snapshot import ENDED
from runner.tools import load_tools
from tests.support import flow, step
from tests.support.in_process import make_executor
from tests.support.model_server import ScriptedModel, call

STEPS = [
    {"tool": "echo", "args": {"value": "echoed"}},
    {"tool": "three_at_a_time", "args": {"seconds": 0}},
    {"tool": "flaky", "args": {"failures": 1}, "retry": 0},
    {"tool": "add_one", "args": {"n": "{{ previous or 0 }}"}, "repeat": "{{ output == 2 }}"},
    {"content": "Call the tool, and then answer.", "toolNames": ["echo"]},
    {"workflow": "frail"},
    {"workflow": "random"},
    {"value": "{{ 1 + 1 }}"},
    {"sleep": 0},
    {"approval": "Go?"},
]


def random_steps(pick, choices, most):
    return [random_step(pick, choices, number) for number in range(pick.randint(2, most))]


def random_step(pick, choices, number):
    made = {"id": f"s{number}", **pick.choice(choices), "always": pick.random() < 0.25}
    made["needs"] = [f"s{one}" for one in range(number) if pick.random() < 0.4]
    if not made.keys() & {"sleep", "approval"} and pick.random() < 0.35:
        made["forEach"] = f"{{{{ {[*range(pick.randint(0, 3))]} }}}}"
        made |= {"where": "{{ item != 1 }}"} if pick.random() < 0.3 else {}
        made |= {"concurrency": 1} if "value" not in made and pick.random() < 0.3 else {}
    if made["always"]:
        made["when"] = f"{{{{ [{', '.join(made['needs'])}] is not none }}}}"
    return made | ({"onError": "continue"} if pick.random() < 0.2 else {})


def call_and_answer(request):
    return "Done." if request["messages"][-1]["role"] == "tool" else call("echo")


class Player:
    """One slot, and a person who interferes."""

    def __init__(self, site):
        stores, tools = site.stores, load_tools(None)
        self.client, self.stores, self.serial = site.client, stores, 0
        self.followed = None
        self.returned = set()
        """The run and step of each tool call that has given a result, and was not lost."""
        self.checked = Counter()
        self.claims = Claims(stores.server, stores.settings, tools.specs().values())
        self.executor = make_executor(tools, stores, self.claims)

    def work(self, meanwhile=lambda claim: None):
        """False if nothing is due."""
        self.serial += 1
        offer, self.followed = (
            self.followed or self.claims.claim("default", f"w:{self.serial}"),
            None,
        )
        if claim := offer.claim:
            plan = Plan(self.claims.workflow(claim.plan))
            seen = with_finished_calls(claim, plan, self.executor.worker)
            self.check_results_are_seen(seen, plan)
            outcome = self.executor.execute(
                claim, plan, Lease(self.claims, claim.token, time.time())
            )
            is_lost = meanwhile(claim)
            if outcome and not is_lost and outcome.kind == "done":
                self.check_clean_ups_wait(claim, plan, outcome)
            if outcome:
                token = f"w:{self.serial}+" if self.serial % 3 else None
                _, following = self.claims.commit(claim, outcome, "default", token, any_run=False)
                self.followed = following if following.claim else None
        return bool(claim) or offer.due_in is not None

    def check_results_are_seen(self, claim, plan):
        if plan.nodes[claim.workflow_step].always:
            for name, output in claim.outputs.items():
                if (claim.run, name) in self.returned:
                    assert output != "null", name
                    self.checked["sees"] += self.stores.todos.todo(claim.run, name).status != "done"

    def check_clean_ups_wait(self, claim, plan, outcome):
        """The call has returned, but the store does not know that yet."""
        step = plan.steps.get(claim.workflow_step)
        if not (step and step.tool) or (step.for_each and not claim.item):
            return
        if outcome.output != "null" and not step.always:
            self.returned.add((claim.run, step.id))
        server = self.stores.server
        for name in plan.nodes[step.id].dependents:
            if plan.nodes[name].always:
                assert not server.redis.zscore(
                    server.key("ready", "default"), f"{claim.run}/{name}"
                )
                self.checked["waits"] += (
                    self.stores.todos.todo(claim.run, claim.step).reason == "skipped"
                )

    def finish(self, answer, meanwhile=lambda claim: None):
        for _ in range(2000):
            if not self.work(meanwhile):
                if not (asking := self.client.approvals()):
                    return
                self.client.get(asking[0].run).decide(asking[0].step, answer())
        raise AssertionError("it goes on for ever")


def play(player, seed):
    pick = random.Random(seed)
    not_itself = [one for one in STEPS if one.get("workflow") != "random"]
    player.client.add(flow(*random_steps(pick, not_itself, 3), name="random"))
    steps = random_steps(pick, STEPS, 6)
    if seed % 2:  # It reads all the others, so that most interference meets a clean-up.
        results = [f"{{{{ {one['id']} }}}}" for one in steps]
        steps.append(step("last", "echo", {"value": results}, always=True))
    run, cancels = player.client.start(flow(*steps)), []

    def interfere(claim):
        chance = pick.random() / (3 if seed % 2 else 1)
        if chance < 0.04 and not cancels:
            cancels.append(run.cancel())
        elif chance < 0.07:
            player.claims.retire("w")
            return True
        elif chance < 0.1:
            try:
                is_running = claim.run == run.id and claim.step != OUTPUT and pick.random() < 0.7
                run.skip(claim.step if is_running else pick.choice(steps)["id"])
            except InputError as error:
                assert "done already" in str(error)
        return False

    player.finish(lambda: pick.random() < 0.7, interfere)
    state = run.state()
    assert state.status in ENDED, seed
    for written, found in zip(steps, state.steps, strict=True):
        assert not written["always"] or found.attempts or found.reason == "skipped", seed
    for _ in range(30):
        if run.state().status == "done":
            return
        archive_batch(player.stores, 0) if pick.random() < 0.3 else None
        run.retry()
        player.finish(lambda: True)
    raise AssertionError(f"retrying does not finish seed {seed}")


@pytest.mark.slow
def test_every_run_ends_runs_its_clean_ups_and_can_be_finished(site):
    site.own_redis("--appendonly", "no")
    frail = step("a", "flaky", {"failures": 1}, retry=0)
    site.client.add(flow(frail, step("tidy", "echo", always=True), name="frail"))
    with ScriptedModel(call_and_answer) as model:
        os.environ.update(model.env)
        player = Player(site)
        for seed in range(int(os.environ.get("TEST_SEEDS", 50))):
            play(player, seed)
    assert model.requests and player.checked["sees"] and player.checked["waits"]
    player.claims.retire("w")
    while archive_batch(site.stores, 0):
        pass
    assert site.stray_keys() == []
