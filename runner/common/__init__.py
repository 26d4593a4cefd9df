"""Settings, errors, logs, secrets and text. Any package may use these helpers."""
