"""The user's files that a worker process has loaded, and which of them have changed since."""

import linecache
import sys
import sysconfig
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

from runner.common.settings import Settings
from runner.tools.importing import OUR_PACKAGES, shown_path, tool_files

_INSTALLED = {"site-packages", "dist-packages"}


class _Reading(NamedTuple):
    stamp: tuple[int, int, int] | None
    content: bytes | None


class LoadedFiles:
    """Create it before the tools are loaded. It then sees each import, one that fails included."""

    def __init__(self, settings: Settings) -> None:
        self._loaded: dict[Path, _Reading] = {}
        self._latest: dict[Path, _Reading] = {}
        self._standard_library, self._lock = sysconfig.get_path("stdlib"), threading.Lock()
        servers = [settings.mcp_servers.expanduser().absolute()] if settings.mcp_servers else []
        for path in (*tool_files(settings.tools), *servers):
            self._remember(path)
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Python calls this before each import. It finds nothing, and only takes note."""
        if name.partition(".")[0] in OUR_PACKAGES:
            return
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and spec.origin.endswith(".py"):
            file = Path(spec.origin)
            if _INSTALLED.isdisjoint(file.parts) and not file.is_relative_to(
                self._standard_library
            ):
                self._remember(file)

    def changed(self) -> list[str]:
        """The files whose content differs from what was loaded. Touching one does not count."""
        with self._lock:
            for path, reading in self._latest.items():
                if _stamp(path) != reading.stamp:
                    self._latest[path] = _read(path)
                    # Python's cache would miss an edit that keeps the size and the second.
                    with suppress(OSError):
                        Path(cache_from_source(path)).unlink()
            return [
                shown_path(str(path))
                for path, reading in self._loaded.items()
                if self._latest[path].content != reading.content
            ]

    def _remember(self, path: Path) -> None:
        with self._lock:
            if path in self._loaded:
                return
            self._loaded[path] = self._latest[path] = _read(path)
        # With no time, the entry is never refreshed, so tracebacks quote the code that really runs.
        if lines := linecache.updatecache(name := str(path.resolve())):
            linecache.cache[name] = linecache.cache[str(path)] = (0, None, lines, name)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_size, found.st_ctime_ns
    return None


def _read(path: Path) -> _Reading:
    stamp = _stamp(path)
    with suppress(OSError):
        return _Reading(stamp, path.read_bytes())
    return _Reading(stamp, None)
