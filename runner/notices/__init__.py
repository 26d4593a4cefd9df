"""Telling people what became of runs and ticks: by webhook, on Slack and by email."""
