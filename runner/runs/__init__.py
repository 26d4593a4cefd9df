"""The client's side of a run, across Redis and SQL: start, read, follow and change it."""
