"""The fulfilment example's tools, behind a slow and unreliable network.

The ordeal saves the example's file beside this one, as `shop.py`.
"""

import functools
import json
import os
import random
import time
from pathlib import Path

import shop

from runner import tool

calls = os.open("ledger.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def _far_away(function):
    """A fault may strike before the shop has acted, or after it and before its answer comes."""

    @functools.wraps(function)
    def call(order, ctx, **arguments):
        name, id = function.__name__, os.urandom(8).hex()

        def write(what):
            entry = {"what": what, "at": time.time(), "id": id, "order": order, "tool": name}
            entry |= {"step": ctx.step_id, "key": ctx.idempotency_key, "pid": os.getpid()}
            os.write(calls, json.dumps(entry).encode() + b"\n")

        write("begin")
        try:
            dice = random.Random(f"{order}/{name}/{ctx.attempt}")
            longest = 1 if Path(f"{order}.{name}.slow").exists() else 0.15
            time.sleep(dice.uniform(0.1, 1) * longest)
            if ctx.attempt == 1 and dice.random() < 0.03:
                raise ConnectionRefusedError("as planned")
            receipt = function(order=order, ctx=ctx, **arguments)
            time.sleep(dice.uniform(0.1, 1) * longest)
            return receipt
        finally:
            write("end")

    return call


reserve, release, charge, refund, ship, recall = map(
    _far_away, (shop.reserve, shop.release, shop.charge, shop.refund, shop.ship, shop.recall)
)


@tool
def pause() -> None:
    time.sleep(0.2)
