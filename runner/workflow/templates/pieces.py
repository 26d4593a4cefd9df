"""Rendering a template as its pieces, to tell the text that its author wrote from the values."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from runner.workflow.templates.data import ITEM_COST, as_text, items
from runner.workflow.templates.evaluation import Interpreter, Scope
from runner.workflow.templates.filters import column


class Piece(NamedTuple):
    text: str
    value: Any = ""
    """The value as it was before it became text."""
    is_written: bool = False
    is_encoded: bool = False
    """Whether it has been through `urlencode`."""


class PiecedText(str):
    """A text that remembers its pieces.

    It keeps them through whatever passes it on unchanged, such as a list, a loop or `default`.
    A filter that makes a new text gives a plain `str`, which counts as one value.
    """

    pieces: list[Piece]

    @classmethod
    def of(cls, pieces: list[Piece]) -> Self:
        text = cls("".join(piece.text for piece in pieces))
        text.pieces = pieces
        return text


def render_pieces(source: str, scope: Scope) -> Any:
    """Like `render`, but a text that the template puts together is a `PiecedText`."""
    return _PieceInterpreter(scope).render(source)


class _PieceInterpreter(Interpreter):
    def _written(self, text: str) -> str:
        return PiecedText.of([Piece(text, is_written=True)])

    def _concatenate(self, values: Iterable[Any]) -> str:
        pieces: list[Piece] = []
        for value in values:
            more = value.pieces if isinstance(value, PiecedText) else [Piece(as_text(value), value)]
            self._budget.spend(ITEM_COST * len(more))
            pieces += more
        return PiecedText.of(pieces)

    def _apply(self, name: str, value: Any, /, *args: Any, **kwargs: Any) -> Any:
        if name == "map" and args:
            return [self._apply(args[0], item, *args[1:], **kwargs) for item in items(value)]
        result = super()._apply(name, value, *args, **kwargs)
        if name == "urlencode":
            return PiecedText.of([Piece(result, value, is_encoded=True)])
        return self._join(value, *args, **kwargs) if name == "join" else result

    def _join(self, value: Any, d: str = "", attribute: Any = None) -> str:
        separator = [d] if d else []
        parts = [
            part for item in column(self._budget, value, attribute) for part in (*separator, item)
        ]
        return self._concatenate(parts[len(separator) :])
