"""What `${…}` stands for in a file of MCP servers."""

import os
import re
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from runner.common.errors import InputError
from runner.common.settings import ENV_PREFIX

_EDITOR_FOLDERS = (".vscode", ".cursor", ".gemini", ".roo")
_USE = re.compile(
    r"""\$\{(?:
        (?:env:)? (?P<name>\w+|/) (?: :- (?P<default>[^}]*))?
      | input: (?P<input>[^}]+)
      | (?:command|config|workspaceFolder): [^}]+
    )\}""",
    re.VERBOSE,
)
_BARE_USE = re.compile(r"\$([A-Za-z_]\w*)")


class Variables:
    def __init__(self, path: Path, inputs: Any) -> None:
        """`inputs` is VS Code's list of what it would ask its user for."""
        folder = path.absolute().parent
        self.project = folder.parent if folder.name in _EDITOR_FOLDERS else folder
        self._takes_bare_names = folder.name == ".gemini"  # Only Gemini expands a bare `$NAME`.
        self._values = {
            **dotenv_values(".env", encoding="utf-8-sig"),
            **os.environ,
            "workspaceFolder": str(self.project),
            "workspaceFolderBasename": self.project.name,
            "userHome": os.path.expanduser("~"),  # noqa: PTH111 (`Path.home` raises with no home)
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        listed = inputs if isinstance(inputs, list) else []
        self._defaults = {
            str(one.get("id")): one.get("default") for one in listed if isinstance(one, dict)
        }

    def expand(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.expand(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self.expand(part) for part in value]
        if not isinstance(value, str):
            return value
        braced = _BARE_USE.sub(r"${\1}", value) if self._takes_bare_names else value
        return _USE.sub(self._value_of, braced)

    def _value_of(self, use: re.Match[str]) -> str:
        name, default, purpose = use["name"], use["default"], ""
        if asked := use["input"]:
            # A worker has nobody to ask, and what VS Code asks for is mostly a token.
            name = f"{ENV_PREFIX}SECRET_{re.sub(r'[^A-Z0-9]', '_', asked.upper())}"
            default, purpose = self._defaults.get(asked), f". It gives the value of {use[0]}"
        if not name:
            raise InputError(f"only an editor knows {use[0]}; write its value, or ${{NAME}}")
        if (value := self._values.get(name) or default) is None:
            raise InputError(f"{name} is not set, in the environment or in .env{purpose}")
        return str(value)
