"""The runs of the `N-closing` data sets: those that are timed, parked, half-way or ending."""

from runner.runs.archiving import archive_batch
from tests.support import flow, last_told, statuses, step, until
from tests.support.model_server import call, calls, fail, say

SOON = "40s"
"""It passes after the recording, and so before any test."""

AFTER = step("after", "echo", {"value": "went on"})


def tidy(after):
    return step("tidy", "echo", {"value": f"{{{{ [{after}] }}}}"}, always=True)


def first(run):
    return run.state().steps[0]


def child_of(run):
    return run.child(until(lambda: first(run).child))


def make_failed_runs(site):
    broken = step("broken", "raises", {"kind": "permanent"})
    job, runs = flow(broken, AFTER, tidy("after"), name="untidy"), {}
    for place in ("archived", "in Redis"):
        run = runs[f"cleaned up, {place}"] = site.start(job)
        assert statuses(run.wait(60))["tidy"] == "done"
        if place == "archived":
            archive_batch(site.stores, 0)
    return runs


def make_failed_delegate(site, model):
    def reply(request):
        if len(model.requests) == 1:
            return say({"todos": [{"content": "Do it."}]})
        if len(model.requests) == 2:
            parts = [call("delegate", task=f"The {one} part.") for one in ("bad", "slow")]
            return calls(*parts, call("todo_update", id="1", status="done"))
        is_bad = "The bad part." in last_told(request)
        return fail(400, "no such luck") if is_bad else call("gate", name="g")

    model.play(reply)
    parent = site.client.ask("Share it.")

    def children():
        found = site.client.runs(workflow=parent.state().workflow)
        by_status = {one.status: site.client.get(one.id) for one in found}
        return by_status.keys() == {"waiting", "failed", "running"} and by_status

    site.began("answer")
    found = until(children)
    return {"delegating": parent, "bad delegate": found["failed"], "delegate": found["running"]}


def make_parked_runs(site):
    """The first call times out and keeps the only permit, so its own retry is parked too."""
    holding = step("p", "alone", {"name": "g"}, timeout=5, retry={"delay": 0})
    failed = site.start(flow(holding, name="holder"))
    site.began("p")
    pending = site.start(flow(step("p", "alone", {"name": "g"}), name="parked"))
    redis = site.stores.server.redis
    until(lambda: redis.zcard(site.stores.server.key("blocked", "alone")) == 2)
    assert (first(failed).status, first(pending).reason) == ("failed", "tool_limit")
    return {"parked in a back-off": failed, "parked": pending}


def make_half_done_list(site):
    """Item 0 is done, 1 has failed, 2 and 3 are running, and 4 is not admitted."""
    site.open("good")
    items = [["good", 1], ["good", 2], ["g", 1], ["g", 1], ["good", 1]]
    each = {"forEach": "{{ input }}", "concurrency": 2, "retry": 0}
    # A gate returns the number of the attempt, so item 1 works only at its second.
    each["doneWhen"] = "{{ output >= item[1] }}"
    run = site.start(flow(step("each", "gate", {"name": "{{ item[0] }}"}, **each)), items)
    until(lambda: len(site.calls(run=run.id)) == 4)
    return {"half a list": run}


def make_cancelled_parent(site):
    nap = {"id": "nap", "sleep": "3000d"}
    site.client.add(flow(nap, step("sweep", "gate", {"name": "g"}, always=True), name="kid"))
    parent = site.start(flow({"id": "sub", "workflow": "kid"}, tidy("sub"), name="parent"))
    child = child_of(parent)
    until(lambda: child.state().status == parent.state().status == "waiting")
    parent.cancel()
    site.began("sweep")
    return {"cancelled parent": parent, "child cleaning up": child}


def make_timed_runs(site):
    site.client.add(flow({"id": "nap", "sleep": "3000d"}, name="sleeper"))
    rounds = {"until": "{{ output == 2 }}", "every": SOON, "collect": True}
    ask = {"id": "ok", "approval": "Go?"}
    late = {"deadline": SOON, "notify": [{"on": "deadline", "webhook": "{{ secrets.HOOK }}"}]}
    jobs = {
        "asking": flow(ask | {"timeout": "3000d"}, AFTER, name="patient"),
        "asking too long": flow(ask | {"timeout": SOON}, AFTER, name="impatient"),
        "past its deadline": flow(ask, AFTER, name="late", **late),
        "deadline reported": flow(ask, AFTER, name="early", **late | {"deadline": "1s"}),
        "between rounds": flow(
            step("n", "add_one", {"n": "{{ previous or 0 }}"}, repeat=rounds), name="rounds"
        ),
        "child too slow": flow({"id": "sub", "workflow": "sleeper", "timeout": SOON}, name="timed"),
    }
    runs = {name: site.start(job) for name, job in jobs.items()}
    runs["slow child"] = child_of(runs["child too slow"])
    until(lambda: all(run.state().status == "waiting" for run in runs.values()))
    until(lambda: any(one.error for one in site.client.report().undelivered))
    return runs


def cancel_half_way(site, run):
    """As a command does that dies after its first batch."""
    site.stores.server.call_only("cancel", run=run.id)
    site.stores.server.call_only("settle", room=2)


def make_closing_runs(site, model):
    hold, worker = step("hold", "gate", {"name": "g"}), site.worker()
    runs = make_failed_runs(site) | make_failed_delegate(site, model)
    runs |= make_half_done_list(site) | make_cancelled_parent(site) | make_parked_runs(site)

    branches = {"id": "ok", "approval": "Go?"}, AFTER, hold | {"needs": []}, step("more", "echo")
    runs["refused"] = site.start(flow(*branches, name="branches"))
    naps = [{"id": f"nap{n}", "sleep": "3000d", "needs": []} for n in range(4)]
    last = tidy("nap0") | {"needs": [nap["id"] for nap in naps]}
    runs["half cancelled"] = site.start(flow(*naps, last, name="naps"))
    runs["cancelled call"] = site.start(flow(hold, tidy("hold"), name="calling"))
    site.began("hold", 2)
    until(lambda: site.client.approvals() and runs["half cancelled"].state().status == "waiting")
    runs["refused"].decide("ok", False)

    runs |= make_timed_runs(site)
    worker.kill()
    runs["cancelled call"].cancel()
    cancel_half_way(site, runs["half cancelled"])
    assert {*statuses(runs["half cancelled"].state()).values()} >= {"cancelled", "in_progress"}
    assert runs["asking too long"].state().status == "waiting", "the recording took too long"
    return runs
