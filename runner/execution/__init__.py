"""The worker's side of a run: claiming a step, executing it, and committing how it ended."""
