"""The interface that the rest of Briefrun expects of a model client."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

from runner.llm.messages import Message

DeltaKind: TypeAlias = Literal["text", "reasoning"]
OnDelta: TypeAlias = Callable[[DeltaKind, str], None]


class ToolDescription(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def parameters(self) -> dict[str, Any]: ...


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolDescription] = (),
        schema: dict[str, Any] | None = None,
        on_delta: OnDelta | None = None,
        stop: threading.Event | None = None,
    ) -> Message:
        """The model's next message, or `ModelError`; `StoppedError` soon after `stop` is set.

        With a `schema` the model is asked for JSON of that shape. The caller still checks it.
        """

    def check(self) -> None:
        """Raise `ModelError` unless the server answers. It costs no tokens."""

    def close(self) -> None: ...
