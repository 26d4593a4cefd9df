"""What every package may use: settings, errors, logs, secrets and text. None knows of workflows."""
