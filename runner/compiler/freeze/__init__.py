"""Freezing: turning the calls that a model made in one run into tool steps for any input."""
