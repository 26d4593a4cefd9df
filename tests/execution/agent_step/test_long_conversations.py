"""An agent step whose conversation outgrows the model's context."""

import os
import signal
import threading

import pytest

from runner.agent_loop.transcript import SUMMARY
from tests.support import flow
from tests.support.model_server import stall
from tests.support.small_context import TASK, SmallContext

TOOLS = """
from runner import tool

@tool
def page(n: int) -> str:
    with open("pages.log", "a") as log:
        print(n, file=log)
    return f"<page {n}> " + "word " * 200
"""


@pytest.mark.slow
def test_a_summary_outlives_a_killed_worker_and_is_counted(site, model):
    site.write("tools.py", TOOLS)
    script = SmallContext(pages=12, size=6000)

    def stall_after_the_first_summary(request):
        follows_a_summary = script.accepted and "tools" not in script.accepted[-1]
        reply = script(request)
        is_next = follows_a_summary and not model.stalled.is_set()
        return stall(reply, threading.Event()) if is_next else reply

    model.play(stall_after_the_first_summary)
    worker = site.worker()
    run = site.start(flow({"id": "read", "content": TASK}, toolNames=["page"]))
    assert model.stalled.wait(60)
    stalled = len(model.requests) - 1
    os.kill(worker.state.pid, signal.SIGKILL)

    state = run.wait(120)
    assert (state.output, state.steps[0].crashes) == ("read 12", 1)
    assert model.requests[stalled + 1] == model.requests[stalled]
    assert (site.folder / "pages.log").read_text().split() == [str(n) for n in range(1, 13)]
    summaries = [one for one in run.transcript("read") if one.kind == SUMMARY]
    assert summaries and state.model_calls == 13 + len(summaries)
    assert "I have read <page 1>" in site.cli("transcript", run.id, "read").stdout
