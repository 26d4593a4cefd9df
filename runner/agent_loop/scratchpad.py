"""A page of notes that a model rewrites as it works."""

from typing import Protocol

from runner.agent_loop.tool_groups import in_group
from runner.agent_loop.tool_results import MAX_RESULT_CHARS
from runner.common.errors import InputError
from runner.tools import Tool


class Scratchpad(Protocol):
    def read(self) -> str: ...

    def write(self, content: str) -> None:
        """Replace the whole page."""


class InMemoryScratchpad:
    """A page of notes that lasts as long as the process."""

    def __init__(self, content: str = "") -> None:
        self._content = content

    def read(self) -> str:
        """Return the whole page."""
        return self._content

    def write(self, content: str) -> None:
        """Replace the whole page."""
        self._content = content


def scratchpad_tools(pad: Scratchpad) -> list[Tool]:
    """Make the tools `read_scratchpad` and `write_scratchpad`, with which a model keeps notes."""

    def read_scratchpad() -> str:
        """Read your notes."""
        return pad.read() or "The scratchpad is empty."

    def write_scratchpad(content: str) -> str:
        """Replace your notes with this text."""
        # The model could not read back a longer text.
        if len(content) > MAX_RESULT_CHARS:
            raise InputError(
                f"the scratchpad holds {MAX_RESULT_CHARS:,} characters, not {len(content):,}. "
                "Write less."
            )
        pad.write(content)
        return "Saved."

    return [
        in_group(Tool.from_function(function, category="planning"), pad)
        for function in (read_scratchpad, write_scratchpad)
    ]
