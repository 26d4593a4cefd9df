"""The Lua scripts in `lua/`, each joined with the shared functions that it uses.

Lua defines every function again on each call, and defining all of them would take a third of a
commit's time. So a shared function is inserted just before the first paragraph that needs it.
"""

import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_SHARED = (
    *("base", "counters", "wake_ups", "plan", "run_monitor", "run", "item_events", "permits"),
    *("todo", "cancelled_calls", "items", "approval", "clean_ups", "run_lifecycle", "lease"),
)
_FUNCTION = re.compile(r"^(?:local )?function (\w+)\(.*?^end$", re.MULTILINE | re.DOTALL)
_COMMENT_OR_TEXT = re.compile(r"--.*|'[^'\n]*'")


class Script(NamedTuple):
    source: str
    sha: str


@cache
def script(name: str) -> Script:
    values, functions = _shared()
    parts, unused = [values], dict(functions)
    for paragraph in re.split(r"\n\n(?=\S)", _read(name)):
        needed = _needed_by(paragraph, unused)
        parts += [unused.pop(function) for function in functions if function in needed]
        parts.append(paragraph)
    source = "\n".join(parts)
    return Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())


@cache
def _shared() -> tuple[str, dict[str, str]]:
    """The shared code outside functions, and the functions by name, callees before callers."""
    text = "\n".join(_read(f"shared/{name}") for name in _SHARED)
    return _FUNCTION.sub("", text), {found[1]: found[0] for found in _FUNCTION.finditer(text)}


def _needed_by(code: str, functions: dict[str, str]) -> set[str]:
    needed, unread = set[str](), [code]
    for text in unread:
        names = re.findall(r"(?<![\w.])\w+|(?<=\.\.)\w+", _COMMENT_OR_TEXT.sub("", text))
        new = (functions.keys() & names) - needed
        needed |= new
        unread += [functions[name] for name in new]
    return needed


def _read(name: str) -> str:
    return (files("runner.state") / "lua" / f"{name}.lua").read_text(encoding="utf-8")
