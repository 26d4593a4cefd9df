"""Looking after an installation: `doctor`, metrics and the report of what ran."""
