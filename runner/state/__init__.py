"""Everything that is kept in Redis: the todos of live runs, queues, leases and workers."""
