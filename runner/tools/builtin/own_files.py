"""Briefrun's own files, which no built-in tool may read or change."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

from runner.blobs.places import folder_of
from runner.common.settings import Settings

_MOST_LOOPS = 8
_SQLITE_URI = re.compile(r"file:(?://[^/]*)?([^?#]*)")
_SQLITE_ENDINGS = ("", "-wal", "-shm", "-journal")


class OwnFiles:
    """The home folder, `.env`, and a SQLite database or a blob store that is kept elsewhere."""

    def __init__(self, settings: Settings) -> None:
        self._home = real_path(settings.home)
        self._workspace = real_path(settings.workspace)
        self._blobs = (folder := folder_of(settings)) and real_path(folder)
        databases = [real_path(path) for path in _databases(settings)]
        self._files = [real_path(Path(".env"))]
        self._files += [Path(f"{path}{end}") for path in databases for end in _SQLITE_ENDINGS]

    def __contains__(self, path: Path) -> bool:
        real = real_path(path)
        if real in self._files or self._is_in_home(real):
            return True
        # A hard link or a second mount gives the same file an unrelated path.
        others = self._files
        with suppress(OSError):
            if real.is_file() and real.stat().st_nlink > 1:
                others = [*others, *filter(self._is_in_home, self._home.rglob("*"))]
        return any(_is_same(real, other) for other in others)

    def _is_in_home(self, real: Path) -> bool:
        """A workspace that lies within one of those folders is still the user's."""
        is_the_users = real.is_relative_to(self._workspace)
        return any(
            real.is_relative_to(own) and not (is_the_users and own in self._workspace.parents)
            for own in filter(None, [self._home, self._blobs])
        )


def real_path(path: Path) -> Path:
    """`realpath` gives up at a loop of links, so repeat it until the path stops changing."""
    for _ in range(_MOST_LOOPS):
        if (real := Path(os.path.realpath(path))) == path:
            return real
        path = real
    return Path(os.devnull)


def sqlite_paths(name: str) -> list[Path]:
    """The files that a name may mean. Whether `file:` begins a URI depends on SQLite's build."""
    names = [name]
    if uri := _SQLITE_URI.match(name):
        names.append(os.fsdecode(unquote_to_bytes(uri[1])))
    return [Path(cut) for one in names if (cut := one.partition("\0")[0])]


def _databases(settings: Settings) -> list[Path]:
    paths = [settings.home / "briefrun.db"]
    if settings.database_url and settings.database_url.startswith("sqlite"):
        from sqlalchemy import exc, make_url  # The file tools should not have to load it.

        with suppress(exc.ArgumentError, ValueError):
            paths += sqlite_paths(make_url(settings.database_url).database or "")
    return paths


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False
