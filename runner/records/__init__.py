"""What lives in SQL: the versions of workflows, and the runs that have ended."""
