import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters

from tests.support import flow, step, until
from tests.support.site import BIN

BRIEF = (
    "# Note\n\n## Inputs\n- text\n\n## Steps\n1. Save. `path = write_file(path='n', content=text)`"
)


@pytest.mark.slow
def test_an_assistant_drafts_and_runs_but_cannot_approve(shared_site):
    site = shared_site
    site.launch()

    async def assist(client):
        async def use(tool, **args):
            result = await client.call_tool(tool, args)
            assert not result.is_error, result.content
            return result.structured_content

        async def refusal(tool, **args):
            result = await client.call_tool(tool, args)
            assert result.is_error
            return result.content[0].text

        assert {tool.name for tool in (await client.list_tools()).tools} == {
            *("list_tools", "list_workflows", "show_workflow", "validate", "add_draft"),
            *("start_run", "read_run", "undo_run", "send_event", "list_events"),
            *("list_triggers", "list_deliveries", "find_runs", "read_logs"),
        }
        assert {"echo", "write_file"} <= {one["name"] for one in (await use("list_tools"))["tools"]}
        await use("validate", source=client.instructions.split("```markdown\n")[1].split("```")[0])
        fault = await refusal("validate", source=BRIEF.replace("write_file", "wrote_file"))
        assert 'source:7: step "path": no tool "wrote_file". Did you mean "write_file"?' in fault
        file = site.write("job.json", flow(step("a", "list_files")))
        assert "source" in await refusal("validate", source=file)
        assert "no workflow" in await refusal("start_run", workflow=file)
        assert (await use("list_workflows"))["workflows"] == []

        draft = await use("add_draft", source=BRIEF)
        assert (draft["status"], draft["current"]) == ("draft", False)
        assert "side effects" in draft["warnings"][0]
        assert "is a draft" in await refusal("start_run", workflow="note@1", input={"text": "a"})
        assert "no current version" in await refusal("start_run", workflow="note")

        site.client.approve("note@1")
        run = await use("start_run", workflow="note", input={"text": "Hi"})
        state = await use("read_run", run=run["id"], wait_seconds=60)
        assert (state["status"], state["output"], state["modelCalls"]) == ("done", "n", 0)
        assert (site.folder / "workspace/n").read_text() == "Hi"

        # Neither adding an earlier version again nor naming it brings it back.
        await use("add_draft", source=json.dumps(flow(step("a", "list_files"), name="note")))
        site.client.approve("note@2")
        assert not (await use("add_draft", source=BRIEF))["current"]
        assert "not the current" in await refusal("start_run", workflow="note@1")
        assert "list_files()" in (await use("show_workflow", workflow="note"))["brief"]

        booked = step("book", "note", undo={"tool": "note"})
        site.client.add(flow(booked, {"id": "paid", "waitFor": "payment"}))
        run = await use("start_run", workflow="job", priority=2)
        await use("send_event", event="payment", key=run["id"], data=5)
        assert (await use("read_run", run=run["id"], wait_seconds=60))["output"] == 5
        assert (await use("list_events"))["events"][0]["takenBy"][0]["run"] == run["id"]
        await use("undo_run", run=run["id"])
        assert (await use("read_run", run=run["id"], wait_seconds=60))["undone"]

        site.client.triggers.add("noting", "note", event="noted", when="data > 1")
        await use("send_event", event="noted", data=1)
        assert [one["name"] for one in (await use("list_triggers"))["triggers"]] == ["noting"]
        until(lambda: site.client.triggers.deliveries(outcome="skipped"))
        [delivery] = (await use("list_deliveries", trigger="noting"))["deliveries"]
        assert delivery["reason"] == "condition"

    async def main():
        command = {"command": str(BIN / "briefrun"), "args": ["mcp"], "env": dict(os.environ)}
        async with Client(StdioServerParameters(**command)) as client:
            await assist(client)

    asyncio.run(main())
