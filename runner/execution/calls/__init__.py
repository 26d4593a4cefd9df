"""Calling a tool in a thread or a child process, within its timeout and its limits."""
