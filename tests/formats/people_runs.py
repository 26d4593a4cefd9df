"""Tokens, an audit log, named approvers, and runs with labels, logs, files and large results."""

from unittest.mock import patch

from runner import attributed
from runner.runs.archiving import archive_batch
from tests.support import flow, step, until

TOKENS = {"ana": "brt_" + "a" * 64, "gone": "brt_" + "b" * 64}
LARGE = "é" * 3000
TOOLS = f"""
from runner import File, ToolContext, tool

@tool
def make(ctx: ToolContext) -> File:
    ctx.log("making")
    return File(b"a,b", "table.csv")

@tool
def write() -> str:
    return "é" * {len(LARGE)}

@tool
def read(file: File, text: str) -> list:
    return [file.read().decode(), len(text)]
"""


def use_tools(site):
    site.set(tools=site.write("file_tools.py", TOOLS), max_payload_bytes=2000)


def make_people_runs(site, model):
    use_tools(site)
    client, runs = site.client, {}
    for name, token in TOKENS.items():
        with patch("runner.client.tokens.secrets") as secrets:
            secrets.token_hex.return_value = token.removeprefix("brt_")
            client.tokens.add(name, "approver")
    client.tokens.revoke("gone")
    asks = {"id": "ok", "approval": "Go on?", "approvers": ["ana"]}
    reads = step("read", "read", {"file": "{{ made }}", "text": "{{ text }}"})
    client.add(flow(step("made", "make"), step("text", "write"), asks, reads, name="files"))
    worker = site.worker()
    for name in ("archived", "asking"):
        runs[name] = client.start("files", labels={"place": name})
        until(client.approvals)
        if name == "archived":
            with attributed("ana"):
                runs[name].decide("ok", True, "Looks right.").wait(60)
            archive_batch(site.stores, 0)
    worker.stop()
    return runs
