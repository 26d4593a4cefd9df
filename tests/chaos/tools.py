"""The chaos driver's one tool. What it writes is what the driver judges by."""

import json
import os
import random
import time

from runner import ToolContext, tool

ledger = os.open("ledger.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


@tool
def link(before: dict, ctx: ToolContext) -> dict:
    """Add one to a count. The output names its attempt, so the next step shows which one won."""
    began = time.time()
    call = {"run": ctx.run_id, "step": ctx.step_id, "attempt": ctx.attempt, "pid": os.getpid()}

    def write(what, **more):
        os.write(ledger, json.dumps({"what": what, **call, **more}).encode() + b"\n")

    write("begin", at=began, before=before)
    dice = random.Random(f"{before['seed']}/{before['count']}/{ctx.attempt}")
    time.sleep(dice.uniform(0.02, 0.2))
    if dice.random() < 0.02:
        write("fail")
        raise ConnectionError("as planned")
    write("end")
    return {"seed": before["seed"], "count": before["count"] + 1, "by": ctx.attempt}
