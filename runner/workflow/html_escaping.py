"""Joining the pieces of an email's HTML, so that a value stays text."""

import html
from typing import Any

from runner.workflow.step import Step
from runner.workflow.templates import Scope
from runner.workflow.templates.pieces import PiecedText, render_pieces
from runner.workflow.toolspec import ToolSpec


def with_escaped_html(
    args: dict[str, Any], tool: ToolSpec, step: Step, scope: Scope
) -> dict[str, Any]:
    """A value that is the whole argument is the HTML itself, and is left as it is."""
    if not (tool.is_built_in and tool.name == "send_email" and "html" in args):
        return args
    if not isinstance(text := render_pieces(step.args["html"], scope), PiecedText):
        return args
    if sum(not piece.is_written or bool(piece.text.strip()) for piece in text.pieces) < 2:
        return args
    pieces = (piece.text if piece.is_written else html.escape(piece.text) for piece in text.pieces)
    return {**args, "html": "".join(pieces)}
