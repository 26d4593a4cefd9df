"""The HTTP API and the dashboard. Both do their work through the client."""
