"""Separating the answer from reasoning that a model writes inline, as in `<think>` tags."""

import re

from runner.llm.interface import OnDelta

_OPENERS = ("<think>", "<thinking>", "<planning>")
_LONE_CLOSER = "</think>"
_JSON_START = re.compile(r'\s*(```json|\{\s*"|\[\s*["{\[])')


class ThinkingSplitter:
    """Takes text in pieces that may end in the middle of a tag."""

    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta = on_delta
        self._answer = ""
        self._thoughts: list[str] = []
        self._open_tag: str | None = None
        self._buffer = ""

    def feed(self, text: str) -> None:
        self._buffer += text
        while self._buffer:
            tags = (self._open_tag.replace("<", "</"),) if self._open_tag else _OPENERS
            if tag := next((tag for tag in tags if self._buffer.startswith(tag)), None):
                self._buffer = self._buffer.removeprefix(tag)
                self._on_tag(tag)
            elif any(tag.startswith(self._buffer) for tag in tags):
                return
            else:
                end = self._buffer.find("<", 1)
                self._release(end if end > 0 else len(self._buffer))

    def finish(self) -> tuple[str, str]:
        """The whole answer and the whole reasoning."""
        self._release(len(self._buffer))
        if self._open_tag and self._answer:
            # A tag that is never closed, in the middle of an answer, was only being mentioned.
            rest, self._open_tag = self._open_tag + self._thoughts.pop(), None
            self._emit(rest)
        before, closer, after = self._answer.partition(_LONE_CLOSER)
        if closer and not self._thoughts and not _is_quoted(before) and "<think>" not in before:
            # Some chat templates write the opening tag into the prompt.
            self._thoughts, self._answer = [before], after
        return self._answer.strip(), "\n".join(one.strip() for one in self._thoughts)

    def _on_tag(self, tag: str) -> None:
        if self._open_tag:
            self._open_tag = None
        elif _is_quoted(self._answer):
            self._emit(tag)
        else:
            self._open_tag = tag
            self._thoughts.append("")

    def _release(self, length: int) -> None:
        text, self._buffer = self._buffer[:length], self._buffer[length:]
        self._emit(text)

    def _emit(self, text: str) -> None:
        if self._open_tag:
            self._thoughts[-1] += text
            self._on_delta("reasoning", text)
        else:
            text = text if self._answer else text.lstrip()
            self._answer += text
            self._on_delta("text", text)


def _is_quoted(before: str) -> bool:
    """Whether a tag after this text is data: in JSON, in a code block or after a backtick."""
    in_block = before.count("```") % 2 == 1
    return in_block or bool(re.search(r"(?<!`)`\Z", before[-2:]) or _JSON_START.match(before))
