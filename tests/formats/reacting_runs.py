"""Runs and triggers that wait for events, turns and times, or that are being undone."""

from tests.support import flow, step, until

PAID = {"id": "paid", "waitFor": {"event": "paid", "key": "{{ input }}"}}
BOOK = step("book", "echo", {"value": 1}, undo={"tool": "gate", "args": {"name": "g"}})


def make_reacting_runs(site, model):
    client, runs = site.client, {}
    client.add(flow(PAID, name="in-turn", concurrency=1))
    client.add(flow(step("a", "echo", {"value": "{{ input }}"}), name="ship"))
    client.triggers.add("shipping", "ship", event="packed", input="{{ data }}")
    worker = site.worker()
    client.send("paid", key="early", data="kept", id="first")
    runs["listening"] = client.start("in-turn", "late", key="late")
    until(lambda: runs["listening"].state().status == "waiting")
    runs["held"] = client.start("in-turn", "early")
    runs["delayed"] = client.start("ship", 1, delay="3000d")
    for_item = PAID | {"waitFor": {"event": "paid", "key": "{{ item }}"}}
    block = {"id": "each", "forEach": "{{ ['early', 'late'] }}", "steps": [for_item]}
    runs["half a block"] = site.start(flow(block, name="block"))
    until(lambda: (items := runs["half a block"].step("each").items) and items.done == 1)
    until(lambda: runs["half a block"].state().status == "waiting")
    runs["undoing"] = site.start(flow(BOOK, {"id": "nap", "sleep": "3000d"}, name="booking"))
    until(lambda: runs["undoing"].state().status == "waiting")
    runs["undoing"].cancel()
    until(lambda: len(site.ledger(run=runs["undoing"].id)) == 2)
    worker.kill()
    client.send("packed", data="parcel")
    return runs
