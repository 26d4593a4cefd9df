"""The MCP server behind `briefrun mcp`."""
