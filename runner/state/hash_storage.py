"""Reading and writing named fields, such as an agent's transcript and to-do list."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from runner.state.claimed import Claim
from runner.state.large_values import by_reference, value_of
from runner.state.server import Reply, Server
from runner.state.snapshot import Usage, line_fields

NewEvent = tuple[str, dict[str, Any]]
"""The type of an event, and its data."""


@dataclass(frozen=True)
class Write:
    """The changes that are made atomically. A value of `None` erases its field."""

    fields: Mapping[str, str | None] = field(default_factory=dict)
    events: Sequence[NewEvent] = ()
    usage: Usage | None = None
    after_cancel: bool = False
    """It records how a call ended, so it is accepted while a clean-up waits for that call."""

    @property
    def written(self) -> dict[str, str]:
        return {name: text for name, text in self.fields.items() if text is not None}

    @property
    def erased(self) -> list[str]:
        return [name for name, text in self.fields.items() if text is None]


class Storage(ABC):
    @abstractmethod
    def read(self, *fields: str) -> list[str | None]: ...

    @abstractmethod
    def change(self, field: str, edit: Callable[[str | None], Write]) -> None:
        """Make a write that depends on a field's value, with no other write in between."""

    def write(self, write: Write) -> None:
        self.change("", lambda _: write)

    def lines(self, name: str) -> list[str]:
        fields = line_fields(name, self.read(name)[0])
        return [line for line in self.read(*fields) if line is not None] if fields else []

    def append(
        self,
        name: str,
        line: str,
        events: Sequence[NewEvent] = (),
        usage: Usage | None = None,
        *,
        after_cancel: bool = False,
    ) -> None:
        def edit(count: str | None) -> Write:
            number = int(count or 0)
            fields = {name: str(number + 1), f"{name}:{number}": line}
            return Write(fields, events, usage, after_cancel)

        self.change(name, edit)

    def erase_lines(self, name: str) -> None:
        self.change(name, lambda count: Write(dict.fromkeys([name, *line_fields(name, count)])))


class LeaseLost(BaseException):
    """The attempt has lost its step. It is no `Exception`, so that a tool cannot swallow it."""


class OnceOnly(NamedTuple):
    """The answer of `record_once_only_call.lua`."""

    result: str
    owner: str = ""


class RunStorage(Storage):
    """Storage in a run's hash, which is archived with it. Only a step's current attempt writes."""

    def __init__(
        self, server: Server, claim: Claim, persist: Callable[[Callable[[], Any]], Any]
    ) -> None:
        """`persist` repeats a call until Redis answers it."""
        self._server, self._claim, self._persist = server, claim, persist
        self._writing = threading.Lock()

    def read(self, *fields: str) -> list[str | None]:
        """Raises `LeaseLost` unless the run knows this attempt, as it would lack fields too."""
        key, own = self._server.run_key("run", self._claim.run), f"todo:{self._claim.step}"

        def fetch() -> Any:
            with self._server.reaching():
                texts = self._server.redis.hmget(key, own, *fields)
            return [text and value_of(self._server, text) for text in texts]

        for _ in range(2):
            todo, *texts = self._persist(fetch)
            if f'"{self._claim.token}"' in (todo or ""):
                return list(texts)
            self._persist(self._server.wait_until_checked)
        raise LeaseLost

    def change(self, field: str, edit: Callable[[str | None], Write]) -> None:
        with self._writing:
            write = edit(self.read(field)[0] if field else None)
            usage = write.usage and write.usage.model_dump(by_alias=True)
            request = {"erase": write.erased, "usage": usage, "afterCancel": write.after_cancel}
            reply = self._persist(
                lambda: self._call("write_fields", self._payloads_of(write), **request)
            )
            if not reply.answer["accepted"]:
                raise LeaseLost
            self._claim.writes.accepted += 1

    def publish(self, event: NewEvent) -> None:
        """Send an event to the run's current followers, without storing it. Raises in an outage."""
        self._call("publish_event", [json.dumps(event)])

    def record_once_only_call(self, call: str, digest: str, *, undo: bool = False) -> OnceOnly:
        request = {"call": call, "digest": digest, "undo": undo}
        with self._writing:
            reply = self._persist(lambda: self._call("record_once_only_call", [], **request))
            if (record := OnceOnly(**reply.answer)).result == "rejected":
                raise LeaseLost
            self._claim.writes.accepted += record.result == "first"
        return record

    def _payloads_of(self, write: Write) -> list[str]:
        pairs = ((name, by_reference(self._server, text)) for name, text in write.written.items())
        return [json.dumps(write.events), *chain.from_iterable(pairs)]

    def _call(self, script: str, payloads: list[str], **request: Any) -> Reply:
        return self._server.call(script, payloads, **self._claim.fence, **request)
