"""Who is making a change, and what their role allows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["viewer", "approver", "operator", "author"]
"""Each may do all that those before it may."""
ROLES: tuple[Role, ...] = get_args(Role)
Face = Literal["dashboard", "api", "cli", "mcp", "python"]


@dataclass(frozen=True)
class Actor:
    name: str
    face: Face
    role: Role = "author"

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


_actor = ContextVar[Actor | None]("actor", default=None)


@contextmanager
def acting(actor: Actor | None) -> Iterator[None]:
    """Within the block, changes are made in this actor's name."""
    earlier = _actor.set(actor)
    try:
        yield
    finally:
        _actor.reset(earlier)


def current_actor() -> Actor | None:
    return _actor.get()
