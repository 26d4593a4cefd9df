"""From a brief with prose to a workflow: first an outline, then one step at a time."""
