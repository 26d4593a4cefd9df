"""A client that is killed at a chosen point of the product's code."""

import signal

_PROGRAM = """
import os, signal, sys
from importlib import import_module
from runner import Client

call, module, name, moment = sys.argv[1:]
owner = import_module(f"runner.{module}")
*classes, name = name.split(".")
for one in classes:
    owner = getattr(owner, one)
real = getattr(owner, name)

def die(*arguments, **keywords):
    if moment == "after":
        real(*arguments, **keywords)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, die)
eval(f"Client().{call}")
"""


def killed_at(site, call, module, function, moment):
    """Make a call of the client, in a process that dies `before` or `after` that function."""
    where = module, function, moment
    site.cli("-c", _PROGRAM, call, *where, program="python", status=-signal.SIGKILL)
