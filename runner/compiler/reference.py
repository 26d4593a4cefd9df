"""The reference of the brief notation, and the prompts that are built on it."""

from importlib.resources import files


def reference() -> str:
    return files("runner.compiler").joinpath("notation.md").read_text(encoding="utf-8")


def prompt(task: str) -> str:
    """The fixed part of a request. The reference comes first, so that a server can cache it."""
    rules = files("runner.compiler.generate").joinpath(f"{task}.md").read_text(encoding="utf-8")
    return f"{reference()}\n{rules}"
