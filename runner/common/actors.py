"""Who is making a change, what their role allows and shows, and the note that they give."""

import os
import pwd
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar, get_args

from runner.common.errors import InputError
from runner.common.wording import describe

Role = Literal["viewer", "approver", "operator", "author"]
"""Each may do all that those before it may."""
ROLES: tuple[Role, ...] = get_args(Role)
Face = Literal["dashboard", "api", "cli", "mcp", "python"]

LONGEST_NAME = 254
LONGEST_NOTE = 10_000

T = TypeVar("T")


@dataclass(frozen=True)
class Actor:
    name: str
    face: Face
    role: Role = "author"

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


@dataclass(frozen=True)
class Attribution:
    """What is recorded with a change that is made now."""

    who: str
    face: Face
    via: str | None
    """Whose program acts for `who`, if one does."""
    note: str | None


_actor = ContextVar[Actor | None]("actor", default=None)
_face = ContextVar[Face]("face", default="python")
_principal = ContextVar[str | None]("principal", default=None)
_note = ContextVar[str | None]("note", default=None)
_cut = ContextVar[Callable[[Any], Any] | None]("cut", default=None)


def acting(actor: Actor | None) -> AbstractContextManager[None]:
    """Within the block, changes are made in this actor's name."""
    return _setting(_actor, actor)


def current_actor() -> Actor | None:
    return _actor.get()


def shown_less(cut: Callable[[Any], Any]) -> AbstractContextManager[None]:
    """Within the block, the actor sees each value only as `cut` gives it."""
    return _setting(_cut, cut)


def as_seen(value: Any) -> Any:
    """Compare what the actor gives with this, or the answer would tell them what is hidden."""
    return cut(value) if (cut := _cut.get()) else value


def through(face: Face) -> AbstractContextManager[None]:
    """Within the block, this machine's user makes changes through that face."""
    return _setting(_face, face)


@contextmanager
def attributed(to: str | None = None, *, note: str | None = None) -> Iterator[None]:
    """Say on whose behalf the changes within a `with` block are made, and why.

    The audit log has `to` as who made them, beside the user that the program runs as. That name
    also counts for an approval that names who may answer. It covers every client, blocking or
    async, in this thread or task.
    """
    try:
        name = _principal.get() if to is None else check_person(to)
    except ValueError as error:
        raise InputError(f"the name of a person {error}") from None
    with _setting(_principal, name), _setting(_note, check_note(note) or _note.get()):
        yield


def attribution(user: str | None) -> Attribution:
    """`user` is the setting that names who acts off the web."""
    actor = _actor.get() or Actor(user or _os_user(), _face.get())
    own = person(actor.name)
    who = _principal.get() or own
    return Attribution(who, actor.face, None if who == own else own, _note.get())


def check_person(name: str) -> str:
    if not (isinstance(name, str) and name.isprintable() and name.strip()):
        raise ValueError(f"must be one line of text, not {describe(name)}")
    if len(name) > LONGEST_NAME:
        raise ValueError(f"may have {LONGEST_NAME} characters, not {len(name):,}")
    return person(name)


def person(name: str) -> str:
    """The one spelling of a name. Only in an email address does the letter case not count."""
    return name.strip().lower() if "@" in name else name.strip()


def is_among(name: str, approvers: Collection[str] | None) -> bool:
    """With no list, everyone is."""
    return approvers is None or person(name) in approvers


def check_note(note: str | None) -> str | None:
    if not isinstance(note, str | None):
        raise InputError(f"a note is text, not {describe(note)}")
    if note and len(note) > LONGEST_NOTE:
        raise InputError(f"a note may have {LONGEST_NOTE:,} characters, not {len(note):,}")
    return note


@cache
def _os_user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container may run under a number that has no name.
        return f"uid-{os.getuid()}"


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    earlier = variable.set(value)
    try:
        yield
    finally:
        variable.reset(earlier)
