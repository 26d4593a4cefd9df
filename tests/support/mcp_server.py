"""A real MCP server: on stdio, or on HTTP at the port that it is given."""

import os
import subprocess
import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("shop", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def about(ctx: Context) -> dict[str, object]:
    request = ctx.request_context.request
    token = request.headers.get("x-token") if request else os.environ.get("TOKEN")
    return {"pid": os.getpid(), "token": token, "meta": dict(ctx.request_context.meta)}


@server.tool(structured_output=False)
def start_helper() -> str:
    return str(subprocess.Popen(["sleep", "600"]).pid)


@server.tool()
def log_token() -> None:
    print("signing in with", os.environ["TOKEN"], file=sys.stderr, flush=True)


@server.tool()
def refuse() -> str:
    raise ToolError("out of stock")


@server.tool()
def die() -> str:
    os._exit(1)


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
