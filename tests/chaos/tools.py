"""The chaos driver's tools. What they write is what the driver judges by."""

import json
import os
import random
import time

from runner import ToolContext, tool

ledger = os.open("ledger.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


@tool
def link(before: dict, ctx: ToolContext) -> dict:
    """Add one to a count. The output names its attempt, so the next step shows which one won."""
    return _add_one("link", before, ctx, failing=0.02)


@tool(at_most_once=True)
def pay(before: dict, ctx: ToolContext) -> dict:
    """Like `link`, but it never fails, so only a fault can leave its outcome unknown."""
    return _add_one("pay", before, ctx, failing=0)


def _add_one(name, before, ctx, failing):
    call = {"run": ctx.run_id, "step": ctx.step_id, "attempt": ctx.attempt, "pid": os.getpid()}
    call["id"] = os.urandom(8).hex()  # After a loss, two calls may have the same attempt.

    def write(what, **more):
        entry = {"what": what, "at": time.time(), **call, **more}
        os.write(ledger, json.dumps(entry).encode() + b"\n")

    write("begin", before=before, tool=name, key=ctx.idempotency_key)
    dice = random.Random(f"{before['seed']}/{before['count']}/{ctx.attempt}")
    time.sleep(dice.uniform(0.02, 0.2))
    if dice.random() < failing:
        write("fail")
        raise ConnectionError("as planned")
    write("end")
    return {"seed": before["seed"], "count": before["count"] + 1, "by": ctx.attempt}
