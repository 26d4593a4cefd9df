"""Notifying people about runs and ticks, by webhook, Slack or email."""
