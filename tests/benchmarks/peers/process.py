"""One process of a peer, in the peers' own environment: `python with_PEER.py ROLE OPTIONS_JSON`.

A `worker` serves until it is killed. A `caller` reads `[inputs, steps, seconds]` from each line,
starts a run for each input, all at once, and answers with their outputs.
"""

import json
import sys
import time
from types import SimpleNamespace

ROLE, OPTIONS = sys.argv[1], SimpleNamespace(**json.loads(sys.argv[2]))
_replies, sys.stdout = sys.stdout, sys.stderr


def add_one(n, seconds):
    if seconds:
        time.sleep(seconds)
    return n + 1


def say_ready():
    print("ready", file=_replies, flush=True)


def answer_with(run_all):
    say_ready()
    for line in sys.stdin:
        print(json.dumps(run_all(*json.loads(line))), file=_replies, flush=True)
