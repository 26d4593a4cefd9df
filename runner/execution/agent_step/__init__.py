"""Steps that a model works. Each reply and result is recorded before the next thing happens."""
