"""Running workflows on the real engine, apart from any installation and on a simulated clock."""
