"""The public Python API. The command line, the web server and the MCP server all call it."""
