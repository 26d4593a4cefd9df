"""Schedules: their definition, how workers fire them, and how they are edited."""
