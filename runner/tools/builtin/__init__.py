"""The tools that come with Briefrun. Each one's module is imported when it is first used."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from types import MethodType

from runner.common.settings import Settings
from runner.tools.definition import Tool
from runner.workflow.toolspec import BUILT_IN

# Each tool's module, and whether a call may change anything.
_TOOLS = {
    "http_request": ("http", True),
    "read_file": ("files", False),
    "write_file": ("files", True),
    "list_files": ("files", False),
    "read_csv": ("csv_reading", False),
    "write_csv": ("csv_writing", True),
    "sql_query": ("sql", True),
    "send_email": ("mail", True),
    "ask_model": ("model", False),
    "run_command": ("command", True),
}
BUILT_IN_NAMES = frozenset(_TOOLS)


class BuiltInTools(Mapping[str, Tool]):
    """Each tool is the function of the same name, with the settings as its first argument."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._made: dict[str, Tool] = {}

    def __getitem__(self, name: str) -> Tool:
        if name not in self._made:
            module, side_effects = _TOOLS[name]
            function = getattr(import_module(f"{__name__}.{module}"), name)
            self._made[name] = Tool.from_function(
                MethodType(function, self._settings), category=BUILT_IN, side_effects=side_effects
            )
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in _TOOLS

    def __iter__(self) -> Iterator[str]:
        return iter(_TOOLS)

    def __len__(self) -> int:
        return len(_TOOLS)
