"""Helpers for the tools' made-up data."""

from tests.eval.ledger import look_up

PAGE_SIZE = 2
"""Small, so that a workflow that reads only the first page misses something."""


def rows(kind, *values):
    """Models or typed dicts from tuples, which keeps a table of data to a line a row."""
    return [kind(**dict(zip(kind.__annotations__, row, strict=True))) for row in values]


def on_page(items, page):
    """The items of a page, counted from 1, and the number of pages."""
    pages = _pages(items)
    return look_up(dict(enumerate(pages, 1)), page), len(pages)


def at_cursor(items, cursor):
    """The items at a cursor, and the next cursor. Cursors cannot be worked out by counting."""
    pages = _pages(items)
    cursors = [None, *(f"c{number * 7919:x}" for number in range(1, len(pages))), None]
    index = look_up({one: n for n, one in enumerate(cursors[:-1])}, cursor or None)
    return pages[index], cursors[index + 1]


def _pages(items):
    return [items[start : start + PAGE_SIZE] for start in range(0, len(items) or 1, PAGE_SIZE)]
