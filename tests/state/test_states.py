"""A random walk through every kind of wait, held against the manual's table of transitions.

After each move, Redis's lists must be what the todos' states say. That must also hold after Redis
has been lost and restored, and when scripts have room for only a few todos at a time.
"""

import itertools
import json
import os
import random
from collections import Counter
from contextlib import suppress

import pytest

from runner.common.errors import ConflictError, InputError
from runner.execution.child_runs import stored_plan
from runner.runs.answering import answer
from runner.runs.archiving import archive_batch
from runner.runs.control import RunControl
from runner.runs.history import History
from runner.runs.starting import RunStarter
from runner.state.claimed import Outcome
from runner.state.claims import Claims
from runner.state.hash_storage import LeaseLost, RunStorage, Write
from runner.state.plan import START, Plan
from runner.state.snapshot import ItemList, Report, TickFields
from runner.state.topics import Listener, announce, topic_of
from runner.workflow import ToolSpec
from tests.support import flow, step
from tests.support.transitions import legal_transitions, probed_scripts, take_transitions

ERROR = Report(error="no")
TOPIC = topic_of("news", "key")
KINDS = [
    {"tool": "echo"},
    {"tool": "alone", "args": {"name": "a"}},
    {"tool": "alone", "args": {"name": "a"}},
    {"tool": "alone", "args": {"name": "a"}, "forEach": "{{ [1, 2] }}"},
    {"tool": "echo", "forEach": "{{ [1, 2] }}"},
    {"sleep": 0},
    {"approval": "Go?"},
    {"workflow": "kid"},
    {"value": "{{ 1 }}"},
    {"waitFor": "news"},
    {"tool": "echo", "undo": {"tool": "echo"}},
    {"tool": "echo", "undo": {"tool": "alone", "args": {"name": "a"}}, "forEach": "{{ [1, 2] }}"},
    {"steps": [step("inner", "echo", undo={"tool": "echo"})], "forEach": "{{ [1, 2] }}"},
]
ENDINGS = [
    *[Outcome("done", "1")] * 3,
    *[Outcome("failed", report=ERROR, retry_in=0), Outcome("failed", report=ERROR)] * 2,
    Outcome("failed", report=ERROR, retry_in=3600),
    Outcome("declined", retry_in=0),
    Outcome("crashed", report=ERROR),
]
WAITS = [
    Outcome("done", "1", round="last", due_in=0),
    Outcome("done", "1", round="last", due_in=3600),
    Outcome("waiting", reason="approval", question="May I?"),
]


class Walk:
    def __init__(self, site):
        self.client, self.stores, self.seen = site.client, site.stores, set()
        settings = self.stores.settings.model_copy(update={"crash_budget": 2})
        self.claims = Claims(self.stores.server, settings, [ToolSpec(name="alone", concurrency=1)])
        self.control = RunControl(self.stores, History(self.stores))
        self.tokens = map("w:{}".format, itertools.count(1))
        self.client.add(flow(step("a", "echo"), step("z", "echo", always=True), name="kid"))
        self.kid = Plan(self.client.workflow("kid"))

    def begin(self, seed):
        self.pick, self.held = (pick := random.Random(seed)), []
        steps = []
        for number in range(5):
            needs = [f"s{one}" for one in range(number) if pick.random() < 0.3]
            more = {"always": number > 1 and pick.random() < 0.4, "needs": needs}
            more |= {"onError": "continue"} if pick.random() < 0.15 else {}
            more |= {"onError": "undo"} if pick.random() < 0.1 else {}
            if number and pick.random() < 0.15:
                more = {"onFailure": f"s{pick.randrange(number)}", "recovers": pick.random() < 0.7}
            kind = pick.choice(KINDS)
            more |= {"always": False} if "undo" in kind else {}
            more |= {"recovers": True} if "undo" in kind or "steps" in kind else {}
            steps.append({"id": f"s{number}", **kind, **more})
        self.stores.server._in_every_request["room"] = pick.choice([3, 200])
        limit = {"concurrency": 1} if pick.random() < 0.2 else {}
        version = str(self.client.add(flow(*steps, **limit)))
        self.run = self.client.start_many(version, [None] * (2 if limit else 1))[-1].id

    def move(self):
        weights = {self.claim: 30, self.commit: 25, self.answer: 4, self.skip: 4, self.cancel: 2}
        weights |= {self.retry: 8, self.lose_worker: 1, self.expire: 1, self.lose_redis: 0.5}
        weights |= {self.undo: 2, self.announce: 3}
        with suppress(ConflictError, InputError, LeaseLost):
            self.pick.choices([*weights], [*weights.values()])[0]()

    def claim(self):
        self.held += filter(None, [self.claims.claim("default", next(self.tokens)).claim])

    def commit(self):
        if self.held:
            claim = self.held.pop(self.pick.randrange(len(self.held)))
            self.claims.release_permit(claim.token)
            self.claims.commit(claim, self.outcome(claim), "default", None)

    def outcome(self, claim):
        workflow = self.claims.workflow(claim.plan)
        kind = workflow and Plan(workflow).steps.get(claim.workflow_step)
        if not kind or self.pick.random() < 0.25:
            return self.pick.choice(ENDINGS)
        if kind.waits_for and (claim.item or not kind.has_items):
            return self.begin_wait(claim, self.pick.choice([0, 3600]), self.pick.random() < 0.3)
        if kind.has_items and not claim.item:
            if claim.todo.items and claim.todo.items.done == 2:
                return ENDINGS[0]
            items = Write({f"item:{claim.step}.{index}": "0" for index in range(2)})
            RunStorage(self.stores.server, claim, lambda call: call()).write(items)
            return Outcome(
                "waiting", reason="items", items=ItemList(total=2, digest="", most_bytes=99)
            )
        return self.pick.choice(ENDINGS + WAITS[: 2 if claim.item else 3])

    def begin_wait(self, claim, due_in, is_announced_early=False):
        workflow = self.claims.workflow(claim.plan)
        kind = Plan(workflow).steps[claim.workflow_step]
        if kind.waits_for == "event":
            Listener(self.stores.server, claim, TOPIC, lambda call: call()).listen()
            if is_announced_early:
                self.announce()
        elif kind.inner_steps:
            plan = Plan(workflow.block(kind))
            header = {
                "workflow": plan.workflow.name,
                "place": {"run": claim.run, "step": claim.step},
            }
            self.stores.todos.start_child(claim, ["{}"], plan=plan, header=header, has_undos=True)
        elif kind.waits_for == "child":
            header = {"workflow": "kid", "version": 1}
            self.stores.todos.start_child(claim, ["null"], plan=self.kid, header=header)
        question = "Go?" if kind.waits_for == "approval" else None
        return Outcome("waiting", reason=kind.waits_for, question=question, due_in=due_in)

    def announce(self):
        announce(self.stores.server, [(TOPIC, 1)])

    def undo(self):
        self.control.undo(self.run)

    def answer(self):
        for run, name, _ in self.stores.todos.awaiting_approval()[:1]:
            answer(self.stores, run, name, self.pick.random() < 0.6, None, None)

    def some_step(self):
        return f"s{self.pick.randrange(5)}" + self.pick.choice(
            ["", "", "", "", ".0", ".1", ".undo", ".0.inner"]
        )

    def skip(self):
        self.control.skip(self.run, self.some_step(), 1)

    def cancel(self):
        self.control.cancel(self.run)

    def retry(self):
        if self.pick.random() < 0.2:
            archive_batch(self.stores, 0)
        self.control.retry(self.run, self.pick.choice([None, self.some_step()]), None)

    def lose_worker(self):
        self.claims.retire("w")

    def expire(self):
        self.stores.todos.expire_waits()

    def lose_redis(self):
        server = self.stores.server
        self.stores.checkpointer.save_all()
        self.seen |= take_transitions(server)
        server.redis.delete(*server.redis.keys(server.key("*")))
        server.wait_until_checked()

    def end(self):
        for _ in range(6):
            for header in list(self.stores.todos.newest_first()):
                self.control.cancel(header.id)
            self.claims.retire("w")
            while claim := self.claims.claim("default", next(self.tokens)).claim:  # Its undos.
                self.claims.release_permit(claim.token)
                self.claims.commit(claim, ENDINGS[0], "default", None)
            self.hurry_undos()
        assert {header.phase for header in self.stores.todos.newest_first()} <= {"ended"}
        archive_batch(self.stores, 0)
        self.seen |= take_transitions(self.stores.server)
        left = {
            name.split(":")[2]
            for name in self.stores.server.redis.keys(self.stores.server.key("*"))
        }
        assert not left & {"turns", "admitted", "listeners", "groups", "group", "timers", "run"}

    def hurry_undos(self):
        """No cancel ends the back-off of an undo."""
        for header in self.stores.todos.newest_first():
            if isinstance(header.undoing, str):
                with suppress(ConflictError):
                    self.control.skip(header.id, f"{header.undoing}.undo", 1)

    def check_lists(self):
        redis, key = self.stores.server.redis, self.stores.server.key
        parked = [name.partition(" ")[2] for name in redis.zrange(key("blocked", "alone"), 0, -1)]
        queued = {*redis.zrange(key("ready", "default"), 0, -1), *parked}
        groups = redis.zrange(key("groups", "default"), 0, -1)
        assert {key("group", f"default {name}") for name in groups} == {
            *redis.keys(key("group", "default *"))
        }
        lists = [key("timers", "default"), *(key("group", f"default {name}") for name in groups)]
        indexed = [one for name in lists for one in redis.zrange(name, 0, -1)]
        assert sorted(indexed) == sorted(redis.zrange(key("ready", "default"), 0, -1))
        expected, leases, asking, listening = set(), set(), set(), set()
        for header in self.stores.todos.newest_first():
            run = self.stores.todos.snapshot(header.id)
            nodes = stored_plan(self.stores, header.workflow, header.version).nodes
            items = [name[5:] for name in run.fields if name.startswith("todo:") and "." in name]
            waits, active = Counter(), 0
            leases |= json.loads(run.fields["run"]).get("awaitedCalls", {}).keys()
            for name in [*nodes, *items]:
                todo, reference = run.todo(name), f"{header.id}/{name}"
                kind = todo.wait and todo.wait.kind
                if "." in name:
                    is_free = todo.is_open or name.endswith(".undo")
                else:
                    is_free = todo.met == len(nodes[name].needs) or todo.forced or todo.failure
                if todo.status == "in_progress":
                    waits.update([kind] if kind else [])
                    leases |= set() if kind else {todo.attempts[-1].token}
                    asking |= {reference} if kind == "approval" else set()
                    listening |= {reference} if kind == "event" else set()
                    is_queued = kind == "time"
                elif header.hold:
                    is_queued = False
                elif todo.status == "pending" and is_free:  # A clean-up may be held back.
                    is_held = (
                        "." not in name and nodes[name].always and "reviews" in run.fields["run"]
                    )
                    is_queued = reference in queued or not is_held
                else:
                    is_queued = bool(kind)
                expected |= {reference} if is_queued else set()
                active += is_queued or todo.status == "in_progress"
            assert (header.active, header.waits) == (active, dict(waits))
            is_kept_waiting = header.hold and redis.scard(key("admitted", "job"))
            assert (
                header.phase == "ended"
                or active
                or leases
                or is_kept_waiting
                or redis.keys(key("leaving", "*"))
            )
            if header.phase == "ended" and header.outcome == "cancelled":
                assert not header.effects, "it was cancelled, and is not wholly undone"
            if isinstance(header.undoing, str):
                assert active == 1, "an undo has the run to itself"
        assert queued == expected
        assert set(redis.zrange(key("listeners", TOPIC), 0, -1)) == listening
        assert set(redis.zrange(key("leases"), 0, -1)) == leases
        assert set(redis.zrange(key("approvals"), 0, -1)) == asking


def take_rare_turns(walk):
    """The transitions that need too many coincidences for a random walk."""
    client, control, claims = walk.client, walk.control, walk.claims
    failure, again = Outcome("failed", report=ERROR), Outcome("failed", report=ERROR, retry_in=0)

    def start(*steps):
        return client.start(str(client.add(flow(*steps)))).id

    def work(*outcomes):
        """`None` begins the wait of the step's own kind."""
        for outcome in outcomes:
            claim = claims.claim("default", next(walk.tokens)).claim
            claims.release_permit(claim.token)
            claims.commit(claim, outcome or walk.begin_wait(claim, None), "default", None)

    control.skip(start(step("a", "echo")), "a", 1)
    tick = TickFields(
        schedule="s", tick=0, scheduled_for="2020-01-01", failed_step=START, error="no"
    )
    RunStarter(walk.stores, History(walk.stores)).start_tick(
        client.version("job"), "null", "null", tick
    )

    run = start({"id": "a", "approval": "Go?"}, step("b", "echo", needs=[], queue="other"))
    work(WAITS[2])
    client.get(run).decide("a", False)
    control.skip(run, "a", 1), control.skip(run, "b", 1)
    run = start({"id": "a", "approval": "Go?"}, step("b", "echo", needs=[], queue="other"))
    work(WAITS[2])
    client.get(run).decide("a", False)
    control.cancel(run)

    run = start(step("a", "echo", forEach="{{ [1] }}"), step("b", "echo", needs=[], queue="other"))
    work(Outcome("waiting", reason="items", items=ItemList(total=1, digest="", most_bytes=9)))
    walk.stores.server.redis.hset(walk.stores.server.run_key("run", run), "item:a.0", "1")
    work(failure)
    control.cancel(run), control.skip(run, "a.0", 1)

    # A clean-up that has run ahead is brought into each state, and is then disturbed in each way.
    alone = {"tool": "alone", "args": {"name": "a"}}
    later, pause = ENDINGS[7], WAITS[1]
    items = Outcome("waiting", reason="items", items=ItemList(total=1, digest="", most_bytes=9))
    ways_in = [
        *((alone, before) for before in ([], [again], [WAITS[0]], [later], [failure], [pause])),
        (alone, [ENDINGS[0]]),
        ({"tool": "echo"}, []),
        ({"tool": "echo", "forEach": "{{ [1] }}"}, [items]),
        *(
            (kind, [None])
            for kind in ({"approval": "Go?"}, {"workflow": "kid"}, {"waitFor": "news"})
        ),
    ]
    for (kind, before), move in itertools.product(ways_in, ("a", "z", "cancel", "leave")):
        run = start(step("a", "echo"), {"id": "z", **kind, "always": True})
        work(failure, *before)
        claims.take_permit("alone", "w:0")
        claims.claim("default", next(walk.tokens))
        with suppress(ConflictError):
            if move == "cancel":
                control.cancel(run), control.cancel(run)
            elif move != "leave":
                control.skip(run, move, 1)
        walk.end()

    run = start({"id": "a", "workflow": "kid"}, step("z", "echo", always=True))
    work(None, ENDINGS[0])
    control.cancel(run)
    work(ENDINGS[0])
    walk.end()

    undoable = step("a", "echo", undo={"tool": "echo"})
    run = start(undoable, {"id": "ok", "approval": "Go?"})
    work(ENDINGS[0], None)
    client.get(run).decide("ok", False)
    work(failure)

    run = start({"id": "each", "forEach": "{{ [1] }}", "steps": [step("a", "echo")]})
    work(items, None, failure, failure)
    control.skip(run, "each.0.a", 1)
    walk.end()


def transitions_made(site, monkeypatch, seeds):
    site.own_redis("--appendonly", "no")
    with probed_scripts(monkeypatch):
        walk = Walk(site)
        take_rare_turns(walk)
        for seed in seeds:
            walk.begin(seed)
            for _ in range(80):
                walk.move()
                walk.check_lists()
            walk.end()
    return walk.seen


@pytest.mark.slow
def test_the_scripts_make_only_the_transitions_in_the_table(site, monkeypatch):
    assert transitions_made(site, monkeypatch, range(12)) - legal_transitions() == set()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_scripts_make_every_transition_in_the_table_and_no_other(site, monkeypatch):
    seeds = range(int(os.environ.get("TEST_SEEDS", 60)))
    difference = transitions_made(site, monkeypatch, seeds) ^ legal_transitions()
    assert not difference, "\n".join(map(str, sorted(difference)))
