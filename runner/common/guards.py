"""What stands between asking for a change and making it."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from runner.common.actors import as_seen
from runner.common.errors import Consequences, InputError, StaleError, UnconfirmedError
from runner.common.json_output import as_json, jsonable
from runner.common.wording import choices, quoted

_LONGEST_SPELT = 120


@dataclass(frozen=True)
class Guard:
    """Conditions for a change, for programs that make it on a person's behalf.

    `expect` has fields of the run, step, version, schedule or trigger as the person saw them, in
    their JSON form, such as `{"status": "failed"}`. If one differs by now, the change raises
    `StaleError`.

    A change that would discard work or break something else raises `UnconfirmedError`, whose
    `consequences` say what. It goes ahead if their `digest` is among `confirmed`, or if that is
    true.
    """

    expect: Mapping[str, Any] = field(default_factory=dict)
    confirmed: bool | Collection[str] = False

    @property
    def may_ask(self) -> bool:
        return self.confirmed is not True

    def check(self, subject: str, view: BaseModel | Mapping[str, Any]) -> None:
        """Raise `StaleError` unless `view` is as expected. `subject` names it in the message."""
        now = as_seen(_fields(view)) if self.expect else {}
        changes = []
        for name, seen in self.expect.items():
            if name not in now:
                known = choices(name, now, "Its fields")
                raise InputError(f"expect: {subject} has no field {quoted(name)}.{known}")
            if _short(seen) != _short(now[name]):
                changes.append(_change(name, _short(seen), _short(now[name])))
        if changes:
            raise StaleError(f"{subject} has changed since it was shown: {'; '.join(changes)}")

    def ask(self, question: str, effects: Iterable[str], about: Iterable[str] = ()) -> None:
        """Raise `UnconfirmedError` if there are `effects`, and they are not confirmed."""
        if self.confirmed is not True and (listed := tuple(effects)):
            consequences = Consequences(question, listed, tuple(about))
            if consequences.digest not in (self.confirmed or ()):
                raise UnconfirmedError(consequences)


UNGUARDED = Guard(confirmed=True)


def expecting(view: BaseModel | Mapping[str, Any], *names: str) -> dict[str, Any]:
    """An `expect` for these fields of a view, in which a digest stands for each long value."""
    fields = _fields(view)
    return {name: _short(fields[name]) for name in names}


def _fields(view: BaseModel | Mapping[str, Any]) -> Mapping[str, Any]:
    return view if isinstance(view, Mapping) else jsonable(view)


def _short(value: Any) -> Any:
    plain = json.loads(as_json(value))
    if len(text := json.dumps(plain, sort_keys=True)) <= _LONGEST_SPELT:
        return plain
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _change(name: str, seen: Any, now: Any) -> str:
    words = re.sub("[A-Z]", lambda letter: f" {letter[0].lower()}", name)
    if any(str(value).startswith("sha256:") for value in (seen, now)):
        return f"its {words} is another"
    was, has_become = (
        "none" if value is None else as_json(value, None, ascii=False) for value in (seen, now)
    )
    return f"{words} was {was}, and is now {has_become}"
