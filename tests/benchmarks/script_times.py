"""The longest time for which any script holds Redis, at the default limits, from its slow log."""

from importlib.resources import files

from runner.common.settings import Limits
from runner.state.scripts import script
from tests.benchmarks.contenders import archived
from tests.support import chain, flow, step, until

TARGET = 50
LIMITS = Limits()
NAMES = [one.name[:-4] for one in (files("runner.state") / "lua").iterdir() if one.is_file()]
TIDY = step("tidy", "add_one", {"n": 0}, always=True)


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
    runs = site.client.start_many(name, range(10_000))
    site.stores.checkpointer.save_all()
    lose_redis(site)
    site.client.wait_all(runs)


def measure(site):
    site.set(archive_after=0)
    site.worker()
    redis, by_sha = site.stores.server.redis, {script(name).sha: name for name in NAMES}
    redis.config_set("slowlog-log-slower-than", 1000, "slowlog-max-len", 100_000)
    for name in NAMES:  # So that the slow log names every script by its digest.
        redis.script_load(script(name).source)
    for load in (
        wide_run,
        fan_out,
        failed_chain,
        long_list,
        large_outputs,
        large_results,
        many_runs,
    ):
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
