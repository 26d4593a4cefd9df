"""The longest time for which any script holds Redis, at the default limits, from its slow log."""

from datetime import UTC, datetime, timedelta
from importlib.resources import files

from runner.common.settings import Limits
from runner.state.scripts import script
from tests.benchmarks.contenders import archived
from tests.support import chain, flow, step, until

TARGET = 50
LIMITS = Limits()
NAMES = [one.name[:-4] for one in (files("runner.state") / "lua").iterdir() if one.is_file()]
TIDY = step("tidy", "add_one", {"n": 0}, always=True)
MANY = 10_000
UNDOABLE = step("a", "add_one", {"n": "{{ item }}"}, undo={"tool": "add_one", "args": {"n": 0}})
NAP = {"id": "nap", "sleep": "1h"}
TIMER = 60
"""Seconds in which that many runs can be started, or put to sleep."""


def many_steps(count, **fields):
    return [step(f"s{n}", "add_one", {"n": n}, **fields) for n in range(count)]


def lose_redis(site):
    site.stores.checkpointer.save_all()
    site.stores.server.redis.flushall(asynchronous=True)
    site.stores.server.wait_until_checked()


def wide_run(site):
    steps = many_steps(LIMITS.max_steps - 1, needs=[], queue="idle")
    run = site.start(flow(*steps, TIDY | {"needs": [one["id"] for one in steps], "queue": "idle"}))
    lose_redis(site)
    run.cancel(), run.retry(), run.cancel(), run.cancel()


def fan_out(site):
    steps = many_steps(LIMITS.max_steps - 2, needs=["ok"])
    everything = {"id": "all", "value": [f"{{{{ {one['id']} }}}}" for one in steps], "always": True}
    run = site.start(flow({"id": "ok", "approval": "Go?"}, *steps, everything))
    for is_approved in (False, True):
        until(site.client.approvals)
        assert run.decide("ok", is_approved).wait(600).status == (
            "done" if is_approved else "cancelled"
        )
        archived(site)
        run.retry(from_step="ok")
    run.cancel(), run.cancel()


def failed_chain(site):
    steps = chain(LIMITS.max_steps - 2)["steps"]
    run = site.start(flow(step("bad", "fail"), *steps, TIDY), 0)
    assert run.wait(600).status == "failed"
    assert run.skip("bad").wait(600).status == "done"


def long_list(site):
    each = step("each", "add_one", {"n": "{{ item }}"}, forEach="{{ input }}", concurrency=100_000)
    run = site.start(flow(each, TIDY), [*range(LIMITS.max_items)])
    until(lambda: (items := site.stores.todos.todo(run.id, "each").items) and items.done > 2000)
    lose_redis(site)
    run.cancel()
    run.wait(600)
    archived(site)
    assert run.retry().wait(900).status == "done"


def large_outputs(site):
    size = LIMITS.max_payload_bytes - 10
    steps = [step(f"s{n}", "text", {"size": size}) for n in range(16)]
    sizes = {"id": "sizes", "value": [f"{{{{ {one['id']} | length }}}}" for one in steps]}
    run = site.start(flow(*steps, {"id": "ok", "approval": "Go?"}, sizes))
    until(site.client.approvals)
    lose_redis(site)
    assert run.decide("ok", True).wait(600).output == [size] * 16


def large_results(site):
    size = LIMITS.max_payload_bytes - 10
    sizes = [size] * (LIMITS.max_results_bytes // LIMITS.max_payload_bytes)
    each = step("each", "text", {"size": "{{ item }}"}, forEach="{{ input }}")
    count = {"id": "count", "value": "{{ each | length }}"}
    run = site.start(flow(each, {"id": "ok", "approval": "Go?"}, count), sizes)
    until(site.client.approvals)
    lose_redis(site)
    assert run.decide("ok", True).wait(600).output == len(sizes)


def many_runs(site):
    name = site.client.add(chain(1)).name
    runs = site.client.start_many(name, range(MANY))
    site.stores.checkpointer.save_all()
    lose_redis(site)
    site.client.wait_all(runs)


def queue(site, name="default"):
    return next(one for one in site.stores.worker_registry.queues() if one.name == name)


def await_idle_slots(site):
    server = site.stores.server
    work = server.key("ready", "default"), server.key("leases")
    until(lambda: not server.redis.exists(*work), "the runs to wait", 600)


def finish(site, runs):
    assert {state.status for state in site.client.wait_all(runs, 1800)} == {"done"}


def runs_woken_by_one_event(site):
    name = site.client.add(flow({"id": "go", "waitFor": {"event": "go", "key": "all"}})).name
    runs = site.client.start_many(name, range(MANY))
    await_idle_slots(site)
    lose_redis(site)
    await_idle_slots(site)
    site.client.send("go", key="all")
    finish(site, runs)


def undone_items(site):
    run = site.start(flow(UNDOABLE | {"forEach": "{{ input }}"}, NAP, TIDY), [*range(MANY)])
    until(lambda: queue(site).later, "the items to end", 1800)
    run.cancel()
    lose_redis(site)
    assert run.wait(1800).undone


def large_block(site):
    """All its items go at once. They are cancelled in their sleep, and in another run they end."""
    steps = [UNDOABLE, NAP | {"when": "{{ input.naps }}"}]
    each = {"id": "each", "forEach": "{{ input.numbers }}", "concurrency": MANY, "steps": steps}
    run = site.start(flow(each, TIDY), {"numbers": [*range(MANY)], "naps": True})
    until(lambda: queue(site).later == MANY, "the items to sleep", 1800)
    lose_redis(site)
    run.cancel()
    assert run.wait(1800).undone
    finish(site, [site.start(flow(each, TIDY), {"numbers": [*range(MANY)], "naps": False})])


def runs_waiting_for_one_turn(site):
    held = flow({"id": "go", "waitFor": {"event": "go", "key": "in turn"}}, concurrency=1)
    runs = site.client.start_many(site.client.add(held).name, range(MANY))
    lose_redis(site)
    site.client.send("go", key="in turn")
    finish(site, runs)


def timers_due_at_once(site):
    """First their delayed starts, and then their sleeps, which end while their worker is away."""
    worker = site.worker("--queues", "timers")
    name = site.client.add(flow({"id": "nap", "sleep": TIMER, "queue": "timers"})).name
    start = datetime.now(UTC) + timedelta(seconds=TIMER)
    runs = site.client.start_many(name, range(MANY), at=start)
    until(lambda: queue(site, "timers").later == MANY, "the runs to sleep", 600)
    worker.stop()
    until(lambda: queue(site, "timers").ready == MANY, "the sleeps to be over", 600)
    worker = site.worker("--queues", "timers")
    finish(site, runs)
    worker.stop()


def chatty_items(site):
    """Many small chunks fill the log, and then large ones push them out."""
    each = step("each", "chatter", {"lines": "{{ item }}"}, forEach="{{ input }}")
    finish(site, [site.start(flow(each), [1] * 2500 + [1000] * 30)])


def batch_with_keys(site):
    for roots in (1, 16):
        name = site.client.add(flow(*many_steps(roots, needs=[]), name=f"roots-{roots}")).name
        finish(site, site.client.start_many(name, range(500), keys=map(str, range(500))))


LOADS = (
    *(wide_run, fan_out, failed_chain, long_list, large_outputs, large_results, many_runs),
    *(runs_woken_by_one_event, undone_items, large_block, runs_waiting_for_one_turn),
    *(timers_due_at_once, chatty_items, batch_with_keys),
)


def measure(site):
    site.set(archive_after=0)
    site.worker()
    redis, by_sha = site.stores.server.redis, {script(name).sha: name for name in NAMES}
    redis.config_set("slowlog-log-slower-than", 1000, "slowlog-max-len", 100_000)
    for name in NAMES:  # So that the slow log names every script by its digest.
        redis.script_load(script(name).source)
    for load in LOADS:
        redis.slowlog_reset()
        load(site)
        archived(site)
        log = site.stores.server.send("SLOWLOG", "GET", "100000")
        times = [
            (took / 1000, by_sha[words[1]])
            for _, _, took, words, *_ in log
            if words[0] == "EVALSHA"
        ]
        longest, name = max(times)
        over = sum(took > TARGET for took, _ in times)
        figures = f"{longest:.0f} ms, by {name}.lua; {over} over the target of {TARGET} ms"
        yield f"{load.__name__}: {figures}", not over
