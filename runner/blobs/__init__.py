"""The blob store, which holds files and the results that are too large for Redis."""
