"""The lines and the progress of one attempt, on their way to Redis. See `lua/shared/logs.lua`."""

import json
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

LINES_IN_REPORT = 200
REPORT_SIZE = 32_000
MOST_UNSENT = 2000
"""How many lines wait to be sent. Of a tool that logs faster, the earlier ones are left out."""
UNSENT_SIZE = 128_000
BATCH_SIZE = 8_000
_LINE_OVERHEAD = 24


class Line(NamedTuple):
    number: int
    at: float
    """On the monotonic clock. Redis is told its age, since all stored times are on its clock."""
    level: str
    text: str

    @property
    def size(self) -> int:
        """In bytes, as JSON."""
        is_plain = self.text.isascii() and self.text.isprintable()
        text = self.text if is_plain else json.dumps(self.text, ensure_ascii=False).encode()
        return len(text) + _LINE_OVERHEAD


class Unsent(NamedTuple):
    batches: list[list[Line]]
    progress: dict[str, float] | None

    def request(self) -> dict[str, Any]:
        counts = {"batches": [batch[-1].number for batch in self.batches]}
        return counts | {"progress": self.progress} if self.progress else counts

    def payloads(self, about: Mapping[str, object]) -> list[str]:
        now = time.monotonic()
        rows = (
            {**about, "lines": [(int((now - at) * 1000), *rest) for _, at, *rest in batch]}
            for batch in self.batches
        )
        return [json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows]


class AttemptLog:
    """Safe across threads. Whoever sends it holds `sending`, so that batches arrive in order."""

    def __init__(self) -> None:
        self.sending = threading.Lock()
        self.is_closed = False
        self.progress: dict[str, float] | None = None
        self._sent_progress: dict[str, float] | None = None
        self._adding = threading.RLock()  # A signal handler may log too.
        self._lines: deque[Line] | None = None  # It is large, and most attempts log nothing.
        self._count = self._batched = 0
        self._batches: list[list[Line]] = []

    def add(self, level: str, text: str) -> None:
        with self._adding:
            self._count += 1
            self._lines = self._lines or deque(maxlen=MOST_UNSENT)
            self._lines.append(Line(self._count, time.monotonic(), level, text))

    def tail(self) -> list[str]:
        """The last lines, for the attempt's report."""
        if not self._count:
            return []
        lines = self._latest(max(self._count - LINES_IN_REPORT, 0), REPORT_SIZE)
        return [line.text for line in lines]

    def unsent(self) -> Unsent | None:
        """A batch stays the same until it is confirmed, as Redis may have it already."""
        if self._count > self._batched and (lines := self._latest(self._batched, UNSENT_SIZE)):
            self._batched = lines[-1].number
            self._batches += _in_batches(lines)
            del self._batches[: -2 * UNSENT_SIZE // BATCH_SIZE]
        progress = None if self.progress is self._sent_progress else self.progress
        return Unsent([*self._batches], progress) if self._batches or progress else None

    def confirm(self, sent: Unsent) -> None:
        self._batches, self._sent_progress = [], sent.progress or self._sent_progress

    def close(self) -> Unsent | None:
        """What is left to go with the attempt's commit."""
        with self.sending:
            self.is_closed = True
            return self.unsent()

    def _latest(self, after: int, room: int) -> list[Line]:
        with self._adding:
            lines = list(self._lines or ())
        taken: list[Line] = []
        while lines and lines[-1].number > after and (room := room - lines[-1].size) >= 0:
            taken.append(lines.pop())
        return taken[::-1]


def _in_batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    batch, filled = list[Line](), 0
    for line in lines:
        if batch and filled + line.size > BATCH_SIZE:
            yield batch
            batch, filled = [], 0
        batch.append(line)
        filled += line.size
    yield batch
