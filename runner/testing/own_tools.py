"""Finding the tools of the code that is under test."""

import os
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from runner.common.errors import InputError
from runner.tools import Tool, ToolRegistry
from runner.tools.definition import as_tool
from runner.tools.importing import DEFAULT_FILE, load_tools, tool_files

ToolSource = str | os.PathLike[str] | ModuleType | Tool | Callable[..., Any]


def tools_of(source: ToolSource) -> list[Tool]:
    if isinstance(source, str | os.PathLike):
        return [tool for one in os.fspath(source).split(",") for tool in _named(one.strip())]
    if isinstance(source, Tool) or callable(source):
        return [*ToolRegistry([source])]
    if isinstance(source, ModuleType):
        return [*filter(None, map(as_tool, list(vars(source).values())))]
    raise InputError(f"use takes functions, tools, modules and their names, not {source!r:.60}")


def default_tools(setting: str | None) -> list[Tool]:
    """Those that a worker would load, without those of MCP servers."""
    if setting is None and not Path(DEFAULT_FILE).is_file():
        return []
    return tools_of(setting or DEFAULT_FILE)


def _named(source: str) -> list[Tool]:
    files = tool_files(source)
    if not (files and files[0].is_file()):
        return [*load_tools(source)]
    # A test that has imported the file expects its patches of that module to take effect.
    file = files[0].resolve()
    for depth in range(1, len(file.parts)):
        module = sys.modules.get(".".join([*file.parts[-depth:-1], file.stem]))
        if module and Path(getattr(module, "__file__", None) or "").resolve() == file:
            return tools_of(module)
    return _loaded_once(file, file.read_bytes())


@lru_cache(maxsize=32)
def _loaded_once(file: Path, content: bytes) -> list[Tool]:
    return [*load_tools(str(file))]
