"""Operating an installation: `doctor`, metrics and the daily report."""
