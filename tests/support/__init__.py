"""What the tests, the chaos driver and the benchmarks share."""

import time


def until(condition, what="the condition", timeout=60):
    """Wait for a condition to give something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {timeout}s for {what}"
        time.sleep(0.02)
    return found


def step(id, tool, args=None, **fields):
    return {"id": id, "tool": tool, "args": args or {}, **fields}


def flow(*steps, name="job", **keys):
    return {"name": name, "steps": list(steps), **keys}


def chain(length, tool="add_one", name="chain", **args):
    """Steps s1, s2… that each add one to the step before, beginning at the input."""
    sources = ["input", *(f"s{n}" for n in range(1, length))]
    steps = [step(f"s{n}", tool, {"n": f"{{{{ {s} }}}}", **args}) for n, s in enumerate(sources, 1)]
    return flow(*steps, name=name)


def statuses(state):
    return {one.id: one.status for one in state.steps}


def told(request):
    """All that a request to a model says, as one text."""
    return "\n".join(message.get("content") or "" for message in request["messages"])


def last_told(request):
    return request["messages"][-1]["content"]


def offered(request):
    return {tool["function"]["name"] for tool in request.get("tools", ())}
