"""`read_file`, `write_file` and `list_files`."""

import json
from pathlib import Path
from typing import Any

from runner.common.errors import PermanentError
from runner.common.file_values import File
from runner.common.settings import Settings
from runner.common.wording import quoted
from runner.tools.builtin.workspace import UNFINISHED, Workspace, label_of
from runner.tools.context import ToolContext


def read_file(settings: Settings, path: str | File, encoding: str | None = None) -> str:
    """Read a text file, and return its text.

    Args:
        path: The file, within the workspace, or one that a step has given.
        encoding: Needed only if it is not UTF-8 and has no byte order mark, as in "cp1252".
    """
    workspace = Workspace(settings)
    return workspace.decode(workspace.read(path), label_of(path), encoding)


def write_file(settings: Settings, path: str, content: Any, *, ctx: ToolContext) -> str:
    """Write text to a file, replacing what it held, and return its path.

    Args:
        path: The file, within the workspace. Its folders are made.
        content: The text, or a file that a step has given. Any other value is written as JSON.
    """
    if isinstance(content, File | bytes):
        return Workspace(settings).write(path, content, ctx)
    if not isinstance(content, str):
        content = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    return Workspace(settings).write(path, content.encode(), ctx)


def list_files(settings: Settings, folder: str = ".", pattern: str = "*") -> list[str]:
    """List the paths of the files in a folder, sorted.

    Args:
        folder: The folder, within the workspace.
        pattern: Which files, as in "*.csv", or "**/*.csv" to look in the folders below too.
    """
    workspace = Workspace(settings)
    start, parts = workspace.locate(folder), Path(pattern).parts
    if not parts or Path(pattern).is_absolute() or ".." in parts:
        raise PermanentError(f"the pattern {quoted(pattern)} must name files within the folder")
    with workspace.translating_errors(folder):
        if start == workspace.root and not start.exists():
            return []
        next(start.iterdir(), None)  # Unlike `glob`, this fails if the folder is missing.
        try:
            found = list(start.glob(f"{pattern}/*" if parts[-1] == "**" else pattern))
        except ValueError as error:
            raise PermanentError(f"the pattern {quoted(pattern)}: {error}") from None
        files = (one for one in found if workspace.contains(one) and one.is_file())
        return sorted(workspace.name_of(f) for f in files if not f.name.startswith(UNFINISHED))
