"""The permits that one worker process has for calling tools with limits."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from runner.common.errors import InputError
from runner.execution.lease import retry_until_reachable
from runner.state.claimed import Claim
from runner.state.claims import Claims
from runner.workflow import TemplateError, ToolSpec, render
from runner.workflow.templates.data import as_text
from runner.workflow.values import digest_of

LONGEST_PAUSE = 0.5


class Permits:
    """A permit is released when its last user ends, even if that is an abandoned thread."""

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._users = Counter[str]()
        self._lock = threading.Lock()
        self._serials = itertools.count(1)

    def held(self) -> list[str]:
        with self._lock:
            return list(self._users)

    def use(self, claim: Claim) -> Callable[[], None]:
        """Keep the claim's permit, if it has one, until the returned function is called."""
        return self._use(claim.token) if claim.has_permit else lambda: None

    @contextmanager
    def waiting_for(self, tool: str, claim: Claim, stop: threading.Event) -> Iterator[bool]:
        """A permit for one call of an agent step. False if the attempt was stopped first."""
        permit = f"{claim.token}.{next(self._serials)}"
        give_back = self._use(permit)
        try:
            take = partial(self._claims.take_permit, tool, permit)
            while (wait := retry_until_reachable(take)) and not stop.wait(min(wait, LONGEST_PAUSE)):
                pass
            yield not wait
        finally:
            give_back()

    def _use(self, permit: str) -> Callable[[], None]:
        with self._lock:
            self._users[permit] += 1
        return partial(self._end_use, permit)

    def _end_use(self, permit: str) -> None:
        with self._lock:
            self._users[permit] -= 1
            if self._users[permit]:
                return
            del self._users[permit]
        retry_until_reachable(partial(self._claims.release_permit, permit))


def limit_name(tool: ToolSpec, args: Mapping[str, Any]) -> str:
    """The limit that a call counts towards. Its key may be secret, so only a digest is used."""
    if not tool.limit_key:
        return tool.name
    defaults = {name: one.get("default") for name, one in tool.parameters["properties"].items()}
    try:
        key = render(tool.limit_key, {**defaults, **args})
    except TemplateError as error:
        raise InputError(f'the limit_key of tool "{tool.name}": {error}') from None
    return f"{tool.name} {digest_of(as_text(key))[:20]}"
