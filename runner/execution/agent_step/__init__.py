"""Steps that a model works. Each reply and tool result is stored before the next one begins."""
