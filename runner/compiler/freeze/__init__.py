"""From what a model did in one run to tool steps that do the same for any input."""
