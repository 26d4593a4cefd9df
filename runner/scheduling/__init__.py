"""Schedules: what they are, how workers fire them, and how people manage them."""
