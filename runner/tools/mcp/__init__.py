"""The tools of MCP servers. This package is imported only if BRIEFRUN_MCP_SERVERS is set."""
