"""Putting a reply together from the frames of a response."""

import json
from typing import Any

from runner.llm.finish_reasons import check_finish_reason, is_complete
from runner.llm.inline_reasoning import ThinkingSplitter
from runner.llm.interface import DeltaKind, OnDelta
from runner.llm.messages import Message, Usage
from runner.llm.model_errors import RequestFailure, failure_from_response
from runner.llm.redaction import Redactor
from runner.llm.tool_call_assembly import CallCollector
from runner.llm.tool_names import ToolNames

_CHARACTERS_PER_TOKEN = 4


class ReplyBuilder:
    """Builds the reply of one attempt, and streams it to `on_delta` with secrets redacted."""

    def __init__(self, redactor: Redactor, on_delta: OnDelta | None) -> None:
        self.has_streamed = False
        self.finish_reason: str | None = None
        self.is_from_ollama = False
        self._redactor, self._on_delta = redactor, on_delta
        self._buffer: dict[DeltaKind, str] = {"reasoning": "", "text": ""}
        self._pending_deltas: list[tuple[DeltaKind, str]] = []
        self._text = ThinkingSplitter(self._queue_delta)
        self._calls = CallCollector()
        self._reasoning = ""
        self._refusal = ""
        self._echo_reasoning = False
        self._echo: dict[str, Any] = {}
        self._usage = Usage()

    def add(self, frame: dict[str, Any]) -> None:
        try:
            self._read(frame)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            text = json.dumps(frame)
            raise RequestFailure(f"sent something that is not a chat completion: {text}") from None
        self._flush_deltas()

    def finish(self, names: ToolNames, request_size: int) -> Message:
        if self.finish_reason is None:
            raise RequestFailure("ended its reply before it was complete")
        if self._refusal:
            raise RequestFailure(f"refused to answer: {self._refusal}", permanent=True)
        check_finish_reason(self.finish_reason)
        content, thoughts = self._text.finish()
        self._pending_deltas += self._buffer.items()
        self._flush_deltas()
        calls = self._calls.finish(names)
        reasoning = "\n".join(filter(None, (self._reasoning, thoughts)))
        size = len(content) + len(reasoning) + sum(len(c.name + c.arguments) for c in calls)
        # With no count from the server, an estimate keeps a budget of tokens working.
        estimate = Usage(input_tokens=_tokens(request_size), output_tokens=_tokens(size))
        message = Message(
            role="assistant",
            content=content,
            tool_calls=calls,
            reasoning=reasoning,
            usage=self._usage if self._usage.total_tokens else estimate,
            truncated=not is_complete(self.finish_reason),
            echo_reasoning=self._echo_reasoning,
            echo=self._echo,
        )
        # The trip through JSON joins surrogate pairs that arrived in separate frames.
        return Message.model_validate(self._redactor.value(json.loads(message.to_json())))

    def _read(self, frame: dict[str, Any]) -> None:
        self.is_from_ollama |= frame.get("system_fingerprint") == "fp_ollama"
        if usage := frame.get("usage"):
            self._usage = _read_usage(usage)
        for choice in (frame.get("choices") or [])[:1]:
            if choice.get("error"):
                raise failure_from_response(200, json.dumps(choice), {})
            whole = (
                not choice.get("delta") and bool(choice.get("message")) and not self.finish_reason
            )
            self._read_delta(choice["message"] if whole else choice.get("delta") or {}, whole)
            finish_reason = choice.get("finish_reason") or ("stop" if whole else None)
            # A gateway's final "stop" must not hide a worse finish reason from the provider.
            if finish_reason and (self.finish_reason is None or is_complete(self.finish_reason)):
                self.finish_reason = str(finish_reason)

    def _read_delta(self, delta: dict[str, Any], whole: bool) -> None:
        self._echo_reasoning |= delta.get("reasoning_content") is not None
        self._add_reasoning(delta.get("reasoning_content") or delta.get("reasoning") or "")
        for detail in delta.get("reasoning_details") or ():
            _merge_detail(self._echo.setdefault("reasoning_details", []), detail)
        if delta.get("extra_content"):
            self._echo["extra_content"] = delta["extra_content"]
        self._refusal += delta.get("refusal") or ""
        content = delta.get("content") or ""
        parts: list[Any] = content if isinstance(content, list) else [{"text": content}]
        for part in parts:
            self._add_reasoning("".join(one["text"] for one in part.get("thinking", ())))
            self._refusal += part.get("refusal") or ""
            self._text.feed(part.get("text", ""))
        for call in delta.get("tool_calls") or ():
            self._calls.add(call, whole=whole)

    def _add_reasoning(self, text: str) -> None:
        self._reasoning += text
        self._queue_delta("reasoning", text)

    def _queue_delta(self, kind: DeltaKind, text: str) -> None:
        safe, self._buffer[kind] = self._redactor.split(self._buffer[kind] + text)
        self._pending_deltas.append((kind, safe))

    def _flush_deltas(self) -> None:
        """This is separate from parsing, so that an error in `on_delta` is not blamed on the
        server.
        """
        deltas, self._pending_deltas = self._pending_deltas, []
        for kind, text in deltas:
            if text and self._on_delta:
                self.has_streamed = True
                self._on_delta(kind, text)


def _read_usage(usage: dict[str, Any]) -> Usage:
    """Gemini counts the tokens of its thinking only in the total."""
    read, written, total = (
        max(0, int(usage.get(f"{kind}_tokens") or 0)) for kind in ("prompt", "completion", "total")
    )
    return Usage(input_tokens=read, output_tokens=max(written, total - read))


def _merge_detail(details: list[dict[str, Any]], fragment: dict[str, Any]) -> None:
    """OpenRouter streams a block of reasoning in pieces, and wants it back in one."""
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(fragment.get("type", ""))
    if key and details and all(details[-1].get(k) == fragment.get(k) for k in ("type", "index")):
        text = (details[-1].get(key) or "") + (fragment.get(key) or "")
        details[-1] |= {name: value for name, value in fragment.items() if value} | {key: text}
    else:
        details.append(fragment)


def _tokens(characters: int) -> int:
    return -(-characters // _CHARACTERS_PER_TOKEN)
