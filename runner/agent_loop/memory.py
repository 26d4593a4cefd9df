"""Where transcripts are kept."""

import threading
from typing import Protocol

from runner.llm import Message


class SessionMemory(Protocol):
    """The messages of each session, in the order in which they were appended."""

    def load(self, session_id: str) -> list[Message]: ...

    def append(self, session_id: str, message: Message) -> None: ...

    def clear(self, session_id: str) -> None: ...


class SessionMemoryStore:
    """Transcripts that last as long as the process."""

    def __init__(self) -> None:
        self._sessions: dict[str, list[Message]] = {}
        self._lock = threading.Lock()

    def load(self, session_id: str) -> list[Message]:
        """Return a session's messages, oldest first. An unknown session has none."""
        with self._lock:
            return list(self._sessions.get(session_id, ()))

    def append(self, session_id: str, message: Message) -> None:
        """Add a message to the end of a session."""
        with self._lock:
            self._sessions.setdefault(session_id, []).append(message)

    def clear(self, session_id: str) -> None:
        """Forget a session's messages."""
        with self._lock:
            self._sessions.pop(session_id, None)
