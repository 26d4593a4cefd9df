"""What lives in Redis: the todos of live runs, their queues and leases, and the workers."""
