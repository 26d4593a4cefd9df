"""What one compilation worked out, kept so that the next need not ask again."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from runner.workflow.values import digest_of

T = TypeVar("T")

Notes = dict[str, Any]
"""JSON. Each entry is under its topic and a digest of the words that it came from."""


class Memo:
    def __init__(self, earlier: Notes | None) -> None:
        self._earlier = earlier or {}
        self._seen = Counter[str]()
        self.notes: Notes = {}

    def key(self, topic: str, *words: Any) -> str:
        """The same words twice in a brief get two keys."""
        stem = f"{topic}:{digest_of(list(words))[:24]}"
        self._seen[stem] += 1
        return f"{stem}:{self._seen[stem]}"

    def recall(self, key: str) -> Any:
        return copy.deepcopy(self._earlier.get(key))

    def keep(self, key: str, value: Any) -> None:
        self.notes[key] = copy.deepcopy(value)

    def once(self, key: str, work_out: Callable[[], T]) -> T:
        if (value := self.recall(key)) is None:
            value = work_out()
        self.keep(key, value)
        return cast(T, value)

    def earlier(self, topic: str) -> Iterator[tuple[str, Any]]:
        return ((k, value) for k, value in self._earlier.items() if k.startswith(f"{topic}:"))


def with_step(notes: Notes, step: dict[str, Any]) -> Notes:
    """The notes with one step's call mended, so that compiling again does not undo a repair."""
    mended = copy.deepcopy(notes)
    for _, entry in Memo(mended).earlier("steps"):
        for noted in entry["steps"]:
            if noted["id"] == step["id"]:
                noted.update({key: step[key] for key in ("tool", "args", "forEach") if key in step})
    return mended
