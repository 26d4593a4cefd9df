"""Joining a Lua script with just the shared functions that it calls.

Lua defines every function again on each call, and defining all of them would take a third of a
commit's time. So a shared function is inserted just before the first paragraph that needs it. The
code is read as tokens and blocks, so its layout, comments and strings make no difference.

Lua allows 200 local names at once, so a function with only one caller is put in a block with it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?:--)?\[(?P<level>=*)\[.*?\](?P=level)\]  # a long string or comment
    | --[^\n]*
    | '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*"
    | \.\.\.? | [.:]\s*\w+                         # a field is not a variable
    | (?P<gap>\n\n(?=\S))
    | (?P<word>[A-Za-z_]\w*)""",
    re.VERBOSE | re.DOTALL,
)
_DEPTH = {"function": 1, "if": 1, "do": 1, "repeat": 1, "end": -1, "until": -1}


class Library(NamedTuple):
    prelude: str
    """All the code outside functions, which every script gets."""
    functions: dict[str, str]
    """In the order of their definitions, which puts each after those that it calls."""


def read_library(code: str) -> Library:
    functions: dict[str, str] = {}
    outside, position = [], 0
    for name, start, end in _top_level_functions(code):
        if name in functions:
            raise ValueError(f"the shared Lua function {name} is defined twice")
        functions[name] = code[start:end]
        outside.append(code[position:start])
        position = end
    return Library("".join([*outside, code[position:]]), functions)


def link(script: str, library: Library) -> str:
    paragraphs, unused = [], dict(library.functions)
    callers = defaultdict[str, set[str | None]](set)
    for paragraph in _paragraphs(script):
        needed = set[str]()
        pieces: list[tuple[str | None, str]] = [(None, paragraph)]
        for caller, piece in pieces:
            for name in library.functions.keys() & _words(piece) - {caller}:
                callers[name].add(caller)
                if name in unused:
                    needed.add(name)
                    pieces.append((name, unused.pop(name)))
        paragraphs.append(([name for name in library.functions if name in needed], paragraph))

    homes = {name: _only_caller(name, callers, library) for name in callers}

    def definitions(names: list[str], within: str | None) -> Iterator[str]:
        for name in names:
            if homes[name] != within:
                continue
            code, helpers = library.functions[name], [*definitions(names, name)]
            declared = f"local {name} " if code.startswith("local") else ""
            whole = [f"{declared}do", *helpers, code.removeprefix("local "), "end"]
            yield "\n".join(whole) if helpers else code

    parts = [part for names, code in paragraphs for part in (*definitions(names, None), code)]
    return "\n".join([library.prelude, *parts])


def _only_caller(name: str, callers: dict[str, set[str | None]], library: Library) -> str | None:
    """The shared function that a function can be put inside of. `None` stands for the script."""
    caller, *others = callers[name]
    return None if others or not library.functions[name].startswith("local") else caller


@cache
def _words(code: str) -> frozenset[str]:
    """The words in some code, apart from those in comments, strings and the names of fields."""
    return frozenset(token["word"] for token in _TOKEN.finditer(code) if token["word"])


def _tokens_with_depth(code: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each word and blank line, with the number of blocks that are open after it."""
    depth = 0
    for token in _TOKEN.finditer(code):
        if token["word"] or token["gap"]:
            depth += _DEPTH.get(token["word"], 0)
            yield token, depth
    if depth:
        raise ValueError("the blocks of a Lua script do not balance")


def _paragraphs(code: str) -> list[str]:
    """A function that was put inside a block would be out of scope after it."""
    cuts = [token.end() for token, depth in _tokens_with_depth(code) if token["gap"] and not depth]
    return [code[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def _top_level_functions(code: str) -> Iterator[tuple[str, int, int]]:
    """The name, start and end of each function statement that is in no block."""
    declaration = re.compile(r"(?:local\s+)?function\s+(\w+)\s*\(")
    current = None
    for token, depth in _tokens_with_depth(code):
        if current is None and (token["word"], depth) in (("local", 0), ("function", 1)):
            current = declaration.match(code, token.start())
        elif current and (token["word"], depth) == ("end", 0):
            yield current[1], current.start(), token.end()
            current = None
