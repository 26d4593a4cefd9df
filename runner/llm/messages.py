"""The messages of a conversation with a model, and their stored form."""

import json
import secrets
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Stored(BaseModel):
    model_config = ConfigDict(
        defer_build=True,
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def to_json(self) -> str:
        """Compact ASCII JSON. Unlike pydantic's own, it can carry a lone surrogate."""
        return json.dumps(self.model_dump(exclude_defaults=True), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.model_validate(json.loads(text))


class Usage(_Stored):
    """Tokens read and written. Usages can be added."""

    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )


class ToolCall(_Stored):
    """A model's request to call a tool."""

    id: str
    name: str
    arguments: str = "{}"
    """The arguments as the model wrote them, which may not be valid JSON."""
    echo: dict[str, Any] = {}
    """Fields that the server wants back with this call, such as a signature."""


class Message(_Stored):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False
    reasoning: str = ""
    usage: Usage | None = None
    truncated: bool = False
    """The reply ended at the limit on tokens, not where the model meant it to."""
    kind: str | None = None
    """A label for the code that stores the conversation. It is never sent."""
    covers: int = 0
    """For a summary, how many of the conversation's first turns it stands for."""
    echo_reasoning: bool = False
    """The reasoning came as `reasoning_content`, which its server may want back."""
    echo: dict[str, Any] = {}
    """Other fields that the server wants back with this message."""


def with_unique_ids(reply: Message, earlier: Iterable[Message]) -> Message:
    """Give a new id to each call that has none, or one that the conversation has used."""
    taken = {"", *(call.id for message in earlier for call in message.tool_calls)}
    calls = []
    for call in reply.tool_calls:
        while call.id in taken:
            # Nine letters and digits is the one form that every server takes.
            call = call.model_copy(update={"id": secrets.token_hex(5)[:9]})
        taken.add(call.id)
        calls.append(call)
    return reply.model_copy(update={"tool_calls": tuple(calls)})
