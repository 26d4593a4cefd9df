"""The tools that a client can know of: its own, those of live workers, and the built-in ones."""

import math
import re
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from runner.runs.stores import Stores
from runner.state.embedded import socket_path
from runner.workflow import ToolSpec

if TYPE_CHECKING:
    from runner.tools import ToolRegistry


class ToolCatalog:
    def __init__(self, stores: Stores, loaded: "ToolRegistry | None" = None) -> None:
        self._stores, self._settings = stores, stores.settings
        self._loaded, self._loading, self._resources = loaded, threading.Lock(), ExitStack()
        self._loaded_at = math.inf

    def local(self) -> "ToolRegistry":
        with self._loading:
            if self._loaded is None:
                from runner.tools import load_registry

                self._loaded = self._resources.enter_context(closing(load_registry(self._settings)))
                self._loaded_at = time.time()
            return self._loaded

    def close(self) -> None:
        """End the MCP servers that loading the tools has started."""
        self._resources.close()

    def all(self) -> Mapping[str, ToolSpec]:
        """Those that are loaded here, those that live workers advertise, and the built-in ones."""
        return self._with_advertised(self.local(), self._loaded_at)

    def as_workers_have_them(self) -> Mapping[str, ToolSpec]:
        """Like `all`, but a worker's tool wins even over a local one that was loaded later."""
        return self._with_advertised(self.local(), 0)

    def offer(self, tools: Mapping[str, ToolSpec]) -> dict[str, ToolSpec]:
        """The tools that the compiler may choose from, without any that is switched off."""
        off = () if self._settings.allow_commands else ("run_command",)
        return {name: one for name, one in tools.items() if not (one.is_built_in and name in off)}

    def offer_named(self, text: str) -> list[str]:
        """What a rehearsal may call: the user's tools, and the built-in ones that a text names."""
        named = set(re.findall(r"\w+", text))
        return [name for name, one in self.all().items() if not one.is_built_in or name in named]

    def advertised(self) -> dict[str, ToolSpec]:
        return self._stores.worker_registry.tools({}, 0) if self.may_have_workers() else {}

    def may_have_workers(self) -> bool:
        """False if asking would only start an embedded server, which could have no workers yet."""
        return bool(self._settings.redis_url) or socket_path(self._settings.home).exists()

    def _with_advertised(self, local: "ToolRegistry", loaded_at: float) -> Mapping[str, ToolSpec]:
        specs = local.specs()
        if self.may_have_workers():
            specs = self._stores.worker_registry.tools(specs, loaded_at)
        return local.with_built_in(specs)
