"""Triggers: their definition, how webhooks are received, and what becomes of each delivery."""
