"""The tools of MCP servers. This package is imported only if a file of servers is set."""
