"""The tools that `briefrun mcp` offers a coding assistant. Approving is left to people."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from runner.client.client import Client
from runner.common.actors import through
from runner.common.errors import BriefrunError, ConflictError, WaitTimeoutError
from runner.compiler import Upload
from runner.compiler.reference import reference

LONGEST_WAIT = 300

_INSTRUCTIONS = """\
Briefrun runs workflows durably. Look at list_tools, write a brief, check it with validate, and \
store it with add_draft. A person must then approve it at the command line before start_run works.

"""

Text = Annotated[str, Field(description="The text of a brief, or of a JSON or YAML workflow.")]


class _Assistant:
    """Each call opens its own client, so that it sees any changes to the user's tools."""

    def __init__(self, open_client: Callable[[], Client]) -> None:
        self._open_client = open_client

    def list_tools(self) -> dict[str, Any]:
        """List the tools that a workflow's steps can call, with their arguments and results."""
        with self._client() as client:
            return {"tools": [_as_json(spec) for spec in client.tools()]}

    def list_workflows(self) -> dict[str, Any]:
        """List the stored workflows, each with its current version, or else its latest."""
        with self._client() as client:
            return {"workflows": [_as_json(one) for one in client.workflows()]}

    def show_workflow(self, workflow: str) -> dict[str, Any]:
        """Give NAME or NAME@V as a brief, which shows its inputs and can be edited."""
        with self._client() as client:
            return {**_as_json(client.version(workflow)), "brief": client.brief(workflow)}

    def validate(self, source: Text) -> dict[str, Any]:
        """Check a workflow against the tools, storing nothing. An error lists all its faults."""
        with self._client() as client:
            return {"workflow": client.validate(Upload(source)).to_document()}

    def add_draft(self, source: Text) -> dict[str, Any]:
        """Store a workflow as a draft, which cannot run until a person has approved it."""
        with self._client() as client:
            proposal = client.propose(Upload(source))
        stored = proposal.version
        ask = None if stored.current else f"Ask a person to run: briefrun workflow approve {stored}"
        return {**_as_json(stored), "warnings": proposal.warnings, "next": ask}

    def start_run(
        self,
        workflow: str,
        input: Any = None,
        key: str | None = None,
        priority: int | None = None,
        at: Annotated[str | None, Field(description="The ISO time at which it begins.")] = None,
        delay: Annotated[str | None, Field(description="Or a duration until then: 2h.")] = None,
        labels: dict[str, str] | None = None,
    ) -> dict[str, Any]:
        """Start the current, approved version of a workflow. The same key gives the same run."""
        with self._client() as client:
            # Checking the status is not enough: a file that was only tried, or a version that
            # `ask` made, also has the status "approved".
            if not (found := client.version(workflow)).current:
                what = "a draft" if found.status == "draft" else "not the current version"
                what = "retired" if found.retired else what
                raise ConflictError(
                    f"{found} is {what}. Ask a person to run: briefrun workflow approve {found}"
                )
            run = client.start(
                str(found), input, key, priority=priority, at=at, delay=delay, labels=labels
            )
            return _as_json(run.state())

    def undo_run(self, run: str) -> dict[str, Any]:
        """Give a run up, and reverse those of its steps that took effect and have an undo."""
        with self._client() as client:
            return _as_json(client.get(run).undo().state())

    def send_event(
        self, event: str, key: str | int | None = None, data: Any = None, id: str | None = None
    ) -> dict[str, Any]:
        """Send an event to the runs that wait for its name and key. A repeated id is ignored."""
        with self._client() as client:
            return _as_json(client.send(event, key=key, data=data, id=id))

    def list_events(self, event: str | None = None, key: str | None = None) -> dict[str, Any]:
        """List the latest events that were sent, each with the steps that took it."""
        with self._client() as client:
            return {"events": [_as_json(one) for one in client.inbox(event, key=key)]}

    def list_triggers(self) -> dict[str, Any]:
        """List what starts workflows on events, webhooks and other runs. People add them."""
        with self._client() as client:
            return {"triggers": [_as_json(one) for one in client.triggers.list()]}

    def list_deliveries(
        self, trigger: str | None = None, outcome: str | None = None
    ) -> dict[str, Any]:
        """List what lately reached the triggers. A delivery that started nothing says why."""
        with self._client() as client:
            found = client.triggers.deliveries(trigger, outcome=outcome)
            return {"deliveries": [_as_json(one) for one in found]}

    def read_run(
        self, run: str, wait_seconds: Annotated[float, Field(ge=0, le=LONGEST_WAIT)] = 0
    ) -> dict[str, Any]:
        """Give a run's status, output and steps by its id or key, after waiting up to so long."""
        with self._client() as client:
            found = client.get(run)
            with suppress(WaitTimeoutError):
                if wait_seconds:
                    found.wait(wait_seconds)
            return _as_json(found.state())

    def find_runs(
        self,
        workflow: str | None = None,
        status: str | None = None,
        key: str | None = None,
        labels: dict[str, str] | None = None,
        input: Annotated[dict[str, Any] | None, Field(description="Fields of its input.")] = None,
        error: Annotated[str | None, Field(description="Text that its error holds.")] = None,
    ) -> dict[str, Any]:
        """List the 20 newest runs that have all that is given."""
        with self._client() as client:
            found = client.runs(
                workflow=workflow, status=status, key=key, labels=labels, input=input, error=error
            )
            return {"runs": [_as_json(one) for one in found]}

    def read_logs(self, run: str, step: str | None = None) -> dict[str, Any]:
        """Give the last 200 lines that the tools of a run, or of one of its steps, have logged."""
        with self._client() as client:
            return {"lines": [_as_json(one) for one in [*client.get(run).logs(step)][-200:]]}

    @contextmanager
    def _client(self) -> Iterator[Client]:
        try:
            with through("mcp"), self._open_client() as client:
                yield client
        except BriefrunError as error:
            raise ToolError(str(error)) from None


def make_server(open_client: Callable[[], Client]) -> MCPServer:
    server = MCPServer(
        "briefrun",
        instructions=_INSTRUCTIONS + reference(),
        version=version("briefrun"),
        log_level="WARNING",
    )
    assistant = _Assistant(open_client)
    for reader in (
        assistant.list_tools,
        assistant.list_workflows,
        assistant.show_workflow,
        assistant.validate,
        assistant.find_runs,
        assistant.read_run,
        assistant.read_logs,
        assistant.list_events,
        assistant.list_triggers,
        assistant.list_deliveries,
    ):
        server.add_tool(reader, annotations=ToolAnnotations(read_only_hint=True))
    server.add_tool(assistant.add_draft, annotations=ToolAnnotations(destructive_hint=False))
    for action in (assistant.start_run, assistant.send_event, assistant.undo_run):
        server.add_tool(action)
    return server


def _as_json(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True)
