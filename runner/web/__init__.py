"""The HTTP API and the dashboard: two more faces on the client."""
