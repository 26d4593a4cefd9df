"""Importing the files and modules that hold a user's tools."""

import hashlib
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from runner.common.errors import BriefrunError, ConflictError, InputError
from runner.common.extras import require_extra
from runner.common.settings import ENV_PREFIX, Settings
from runner.tools.builtin import BuiltInTools
from runner.tools.definition import Tool, as_tool
from runner.tools.registry import ToolRegistry

DEFAULT_FILE = "tools.py"
_SETTING = f"{ENV_PREFIX}TOOLS"
OUR_PACKAGES = ("runner", "workers")


def load_registry(settings: Settings, *, only_for: str | None = None) -> ToolRegistry:
    """All that a step can call: the user's tools, their MCP servers', and the built-in ones.

    `only_for` names the one tool that will be called. If it is local, no server is started.
    """
    registry = ToolRegistry(load_tools(settings.tools), built_in=BuiltInTools(settings))
    if settings.mcp_servers is None or only_for in registry:
        return registry
    require_extra("mcp", f"{ENV_PREFIX}MCP_SERVERS")
    from runner.tools.mcp.remote_tools import connect

    with ExitStack() as on_failure:
        on_failure.callback(registry.close)
        for tool in connect(settings.mcp_servers.expanduser(), registry.resources):
            if tool.name not in registry:
                registry.register(tool)
        on_failure.pop_all()
    return registry


def load_tools(setting: str | None) -> ToolRegistry:
    """Load comma-separated modules and `.py` files; by default `tools.py`, if there is one."""
    registry = ToolRegistry()
    if setting is None and not Path(DEFAULT_FILE).is_file():
        return registry
    for source in _sources(setting):
        # A file that imports a tool from an earlier one offers that tool again.
        earlier = {(tool.name, _origin(tool)) for tool in registry}
        for tool in _tools_in(_import(source)):
            if (tool.name, _origin(tool)) in earlier:
                continue
            try:
                registry.register(tool)
            except ConflictError as error:
                first = _origin(registry.get(tool.name))
                raise InputError(f"{_origin(tool)}: {error} The other is at {first}.") from None
    return registry


def tool_files(setting: str | None) -> list[Path]:
    """The files that the setting names, as opposed to modules. They need not exist."""
    return [Path(one).expanduser().absolute() for one in _sources(setting) if _is_file(one)]


def _sources(setting: str | None) -> list[str]:
    names = (DEFAULT_FILE if setting is None else setting).split(",")
    return [*dict.fromkeys(filter(None, map(str.strip, names)))]


def _is_file(source: str) -> bool:
    return source.endswith(".py") or Path(source).name != source


def _tools_in(module: ModuleType) -> list[Tool]:
    tools = []
    for value in {id(value): value for value in vars(module).values()}.values():
        try:
            # Making a tool may import what its annotations name.
            with redirect_stdout(sys.stderr):
                tools.append(as_tool(value))
        except Exception as error:
            raise InputError(f"{_place(value)}: cannot load the tools: {_cause(error)}") from error
    return [tool for tool in tools if tool]


def _origin(tool: Tool) -> str:
    return _place(tool.function)


def _place(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{shown_path(code.co_filename)}:{code.co_firstlineno}" if code else repr(function)


def _import(source: str) -> ModuleType:
    is_file, path = _is_file(source), Path(source).expanduser().resolve()
    if is_file and not path.is_file():
        raise InputError(f"{source}: no such tools file. Check --tools and {_SETTING}.")
    if source in OUR_PACKAGES:
        raise InputError(f'{_SETTING}: "{source}" is Briefrun\'s own; name your file {source}.py')
    folder = path.parent if is_file else Path.cwd()
    # Appended, so that nothing in the folder can hide an installed package, ours included.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):
            return _run_file(path) if is_file else importlib.import_module(source)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(_explain(error, source, folder)) from error


class _ToolsFile(ModuleType):
    """Reports its ordinary name, because Celery names a task after the task's module."""

    @property
    def __name__(self) -> str:  # type: ignore[override]
        path = Path(self.__file__ or "")
        packages = takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents)
        return ".".join([*reversed([folder.name for folder in packages]), path.stem])


def _run_file(path: Path) -> ModuleType:
    """Run a file as a module, under a key in `sys.modules` that is unique to its path."""
    key = f"briefrun_tools_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = _ToolsFile(key)
    module.__file__ = str(path)
    code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
    sys.modules[key] = module
    try:
        exec(code, vars(module))
    except BaseException:
        del sys.modules[key]
        raise
    return module


def _explain(error: BaseException, source: str, folder: Path) -> str:
    """The cause of a failed import, at the last line of the user's own code that led to it."""
    place = source
    for frame in traceback.extract_tb(error.__traceback__):
        file = Path(frame.filename)
        is_ours = file.is_relative_to(Path(__file__).parents[1])
        is_installed = "site-packages" in file.parts and "site-packages" not in folder.parts
        if file.is_relative_to(folder) and not (is_ours or is_installed):
            place = f"{shown_path(frame.filename)}:{frame.lineno}"
    cause = _cause(error)
    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_file():
        place = f"{shown_path(error.filename)}:{error.lineno or 1}"
        cause = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        cause = f"it called sys.exit({error.code!r}) while being imported"
    return f"{place}: cannot load the tools: {cause}"


def _cause(error: BaseException) -> str:
    if isinstance(error, BriefrunError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def shown_path(filename: str) -> str:
    path = Path(filename)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
