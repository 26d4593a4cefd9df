"""The workflows of the mixed load, and what each must do.

A run's `seed` names its job, and every call is given it. Each call adds one to a count.
"""

from tests.support import flow, step

ITEMS = 6
CLEAN_UP = "release"
APPROVAL = "ok"


def _call(id, after, tool="link", **fields):
    """It is not given the `by` of the step before, which would change its idempotency key."""
    before = (
        _value(f"{after}.seed", f"{{{{ {after}.count }}}}") if isinstance(after, str) else after
    )
    retry = {"retry": {"limit": 10, "delay": "100ms"}} if tool == "link" else {}
    return step(id, tool, {"before": before}, **retry, **fields)


def _value(seed, count):
    return {"seed": f"{{{{ {seed} }}}}", "count": count, "by": 0}


WORKFLOWS = [
    flow(*(_call(f"s{n}", f"s{n - 1}" if n else "input") for n in range(6)), name="chain"),
    flow(_call("a", "input"), _call("paid", "a", "pay"), _call("z", "paid"), name="payment"),
    flow(_call("a", _value("run.scheduledFor", 0)), _call("paid", "a", "pay"), name="tick"),
    flow(
        _call("a", "input"),
        {"id": APPROVAL, "approval": "Pay for {{ a.seed }}?"},
        _call("paid", "a", "pay", needs=[APPROVAL]),
        name="request",
    ),
    flow(
        _call("a", "input"),
        {"id": "pause", "sleep": "2s", "needs": ["a"]},
        _call("paid", "a", "pay", needs=["pause"]),
        _call(CLEAN_UP, _value("input.seed", 2), always=True, needs=["paid"]),
        name="booking",
    ),
    flow(
        _call("each", _value("input.seed", "{{ item }}"), forEach=f"{{{{ {[*range(ITEMS)]} }}}}")
        | {"concurrency": 2},
        _call("z", _value("each[0].seed", "{{ each | map(attribute='count') | sum }}")),
        name="batch",
    ),
    flow(
        _call("a", "input"),
        {"id": "pause", "sleep": "1s", "needs": ["a"]},
        _call("paid", "a", "pay", needs=["pause"]),
        name="child",
    ),
    flow(
        _call("a", "input"),
        {"id": "inner", "workflow": "child", "args": _value("a.seed ~ '/child'", 0)},
        _call("z", _value("a.seed", "{{ inner.count }}")),
        name="parent",
    ),
    flow(
        _call("a", "input"),
        {"id": "pause", "sleep": "4s", "needs": ["a"]},
        _call("z", "a", needs=["pause"]),
        name="nap",
    ),
]

COUNTS = {
    "chain": {f"s{n}": n for n in range(6)},
    "payment": {"a": 0, "paid": 1, "z": 2},
    "tick": {"a": 0, "paid": 1},
    "request": {"a": 0, "paid": 1},
    "booking": {"a": 0, "paid": 1, CLEAN_UP: 2},
    "batch": {f"each.{n}": n for n in range(ITEMS)} | {"z": sum(range(ITEMS + 1))},
    "child": {"a": 0, "paid": 1},
    "parent": {"a": 0, "z": 2},
    "nap": {"a": 0, "z": 1},
}
"""The calls of each workflow, and the count that each is given. The last gives the output."""


def is_to_approve(job):
    """It follows from the job, so that an answer which was never acknowledged is known too."""
    return int(job.rpartition("-")[2]) % 3 > 0
