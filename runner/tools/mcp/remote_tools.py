"""Turning the tools that an MCP server lists into Briefrun's tools."""

import asyncio
import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from mcp import types

from runner.common.errors import InputError, PermanentError, ToolError
from runner.tools.context import ToolContext
from runner.tools.definition import Tool
from runner.tools.mcp.config import read_servers
from runner.tools.mcp.connection import Connection

logger = logging.getLogger("briefrun")


def connect(path: Path, resources: ExitStack) -> Iterator[Tool]:
    """Start the servers of a file, all at once. They stop with `resources` or this process."""
    servers = read_servers(path)
    connections = {
        name: resources.enter_context(closing(Connection(name, config)))
        for name, config in servers.items()
    }
    listings = {name: connection.list_tools() for name, connection in connections.items()}
    for name, listing in listings.items():
        try:
            listed = listing.result()
        except (ToolError, PermanentError) as error:
            raise InputError(f'{path}: {error}. To go on without it, set "disabled".') from None
        for one in listed:
            if not servers[name].offers(one.name):
                continue
            try:
                yield _tool(name, connections[name], one)
            except InputError as error:  # The user cannot fix it, and may not need it.
                logger.warning("%s: left out %s", path, error)


def _tool(server: str, connection: Connection, listed: types.Tool) -> Tool:
    returns = listed.output_schema or {}
    # The Python SDKs put a result that is not an object under this one key.
    is_wrapped = list(returns.get("properties") or ()) == ["result"]
    if is_wrapped and isinstance(inner := returns["properties"]["result"], dict):
        returns = inner | {key: returns[key] for key in returns.keys() & {"$defs"}}

    # The odd name keeps the context apart from the arguments of the server's tool.
    async def call(_briefrun_ctx: ToolContext, **args: Any) -> Any:
        key = _briefrun_ctx.idempotency_key
        result = await asyncio.wrap_future(connection.call(listed.name, args, key))
        if result.is_error:
            raise ToolError(f"{connection.subject}: {_content(result) or 'the call failed'}")
        value = result.structured_content
        if value is None:
            return _content(result)
        return value.get("result") if is_wrapped and isinstance(value, dict) else value

    reads_only = listed.annotations.read_only_hint if listed.annotations else None
    return Tool.from_schema(
        re.sub(r"[^\w.-]", "_", f"{server}.{listed.name}"),
        listed.input_schema,
        call,
        description=listed.description or listed.title or "",
        returns=returns,
        category=server,
        side_effects=not reads_only,  # The protocol's default is that a tool may change things.
    )


def _content(result: types.CallToolResult) -> Any:
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if len(texts) == len(result.content):
        return "\n".join(texts)
    return [one.model_dump(mode="json", by_alias=True, exclude_none=True) for one in result.content]
