"""Reading JSON and YAML with the line of every value, so that a fault can name its line."""
