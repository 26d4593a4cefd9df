"""The engine: it executes steps, keeps the stores in order, and reads runs from both."""
