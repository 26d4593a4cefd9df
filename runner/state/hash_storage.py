"""Reading and writing fields of a Redis hash, such as an agent's transcript and to-do list."""

import json
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from runner.state.claims import Claim
from runner.state.server import Reply, Server
from runner.state.snapshot import Usage, line_fields
from runner.state.todo_store import ID_LENGTH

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


class SessionStorage(Storage):
    """Storage outside any run. It lasts until it is deleted, and stores no events."""

    def __init__(self, server: Server, name: str) -> None:
        self._server, self._key = server, server.key("session", name)

    def read(self, *fields: str) -> list[str | None]:
        with self._server.reaching():
            return list(self._server.redis.hmget(self._key, fields))

    def change(self, field: str, edit: Callable[[str | None], Write]) -> None:
        def attempt(transaction: Any) -> None:
            write = edit(transaction.hget(self._key, field))
            transaction.multi()
            if write.written:
                transaction.hset(self._key, mapping=write.written)
            if write.erased:
                transaction.hdel(self._key, *write.erased)

        with self._server.reaching():
            self._server.redis.transaction(attempt, self._key)

    def delete(self) -> None:
        with self._server.reaching():
            self._server.redis.unlink(self._key)


class LeaseLost(BaseException):
    """The attempt has lost its step. It is no `Exception`, so that a tool cannot swallow it."""


class Delegation(NamedTuple):
    status: str
    reason: str | None
    error: str | None
    output: str
    """As it is stored."""


class RunStorage(Storage):
    """Storage in a run's hash, which is archived with it. Only a step's current attempt writes."""

    def __init__(
        self, server: Server, claim: Claim, persist: Callable[[Callable[[], Any]], Any]
    ) -> None:
        """`persist` repeats a call until Redis answers it."""
        self._server, self._claim, self._persist = server, claim, persist
        self._serial = 0
        self._writing = threading.Lock()

    def read(self, *fields: str) -> list[str | None]:
        def fetch() -> Any:
            with self._server.reaching():
                return self._server.redis.hmget(self._server.key("run", self._claim.run), fields)

        return list(self._persist(fetch))

    def change(self, field: str, edit: Callable[[str | None], Write]) -> None:
        with self._writing:
            write = edit(self.read(field)[0] if field else None)
            self._serial += 1
            payloads = [json.dumps(write.events), *chain.from_iterable(write.written.items())]
            usage = write.usage and write.usage.model_dump(by_alias=True)
            request = {"serial": self._serial, "erase": write.erased, "usage": usage}
            request |= {"afterCancel": write.after_cancel}
            reply = self._persist(lambda: self._call("write_fields", payloads, **request))
        if not reply.answer["accepted"]:
            raise LeaseLost

    def publish(self, event: NewEvent) -> None:
        """Send an event to the run's current followers, without storing it. Raises in an outage."""
        self._call("publish_event", [json.dumps(event)])

    def record_once_only_call(self, call: str, digest: str, *, undo: bool = False) -> str:
        """Record an at-most-once call. Returns the result of `record_once_only_call.lua`."""
        request = {"call": call, "digest": digest, "undo": undo}
        result: str = self._persist(
            lambda: self._call("record_once_only_call", [], **request)
        ).answer["result"]
        if result == "rejected":
            raise LeaseLost
        return result

    def delegate(self, call: str, input: str, most: int) -> Delegation:
        """Start the child run for a call unless it has one, and return its status."""
        request = {"call": call, "child": secrets.token_hex(ID_LENGTH // 2), "most": most}
        answer, output = self._persist(lambda: self._call("delegate", [input], **request))
        if answer["status"] == "rejected":
            raise LeaseLost
        result = output[0] if output else "null"
        return Delegation(answer["status"], answer.get("reason"), answer.get("error"), result)

    def _call(self, script: str, payloads: list[str], **request: Any) -> Reply:
        return self._server.call(script, payloads, **self._claim.fence, **request)
