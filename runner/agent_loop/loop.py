"""The loop: ask the model, make its calls, and go on until it answers.

Every step is decided from the stored transcript alone, so a resumed loop and one that never
stopped do the same thing.
"""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from runner.agent_loop.agent_errors import AgentError
from runner.agent_loop.agent_events import AgentEvent, OnEvent
from runner.agent_loop.compaction import summarize
from runner.agent_loop.hooks import Hooks
from runner.agent_loop.memory import SessionMemory, SessionMemoryStore
from runner.agent_loop.todo_tools import check_one_style
from runner.agent_loop.tool_calls import ToolCaller
from runner.agent_loop.tool_results import MAX_RESULT_CHARS
from runner.agent_loop.transcript import CORRECTION, OBJECTION, PROMPT, Transcript, Turn
from runner.common.errors import InputError
from runner.common.wording import listing, quoted, shorten
from runner.llm import (
    ContextExceededError,
    DeltaKind,
    Message,
    Model,
    StoppedError,
    ToolCall,
    Usage,
    schema_instruction,
    with_unique_ids,
)
from runner.llm.final_answer import check_schema, read_answer
from runner.tools import Tool, ToolRegistry

DEFAULT_MAX_TURNS = 30
_MOST_CORRECTIONS = 2
_WARN_AT_REPEATED_TURNS = 2
_REPEAT_WARNING = "You are repeating yourself. Do something different, or you will be stopped."
_INTERRUPTED = "this call was interrupted. It may or may not have taken effect."


@dataclass(frozen=True)
class AgentResult:
    text: str
    output: Any
    """The parsed answer if there is an `output_schema`, and otherwise the text."""
    messages: list[Message]
    """The whole session, as it is stored."""
    turns: int
    """Replies of the model since the latest prompt. `usage` sums theirs and any summary's."""
    usage: Usage


def run_agent(
    model: Model,
    tools: Iterable[Tool | Callable[..., Any]] = (),
    system: str | None = None,
    prompt: str | None = None,
    memory: SessionMemory | None = None,
    session_id: str = "default",
    max_turns: int = DEFAULT_MAX_TURNS,
    on_event: OnEvent | None = None,
    *,
    max_tokens: int | None = None,
    output_schema: dict[str, Any] | None = None,
    max_result_chars: int = MAX_RESULT_CHARS,
    hooks: Hooks | None = None,
    stop: threading.Event | None = None,
) -> AgentResult:
    """Let a model work on a prompt with tools; with no prompt, resume the session.

    Raises `AgentError` at a limit, `ModelError` if the model fails, and its subclass
    `StoppedError` once `stop` is set. In each case `memory` holds all that has happened.
    """
    registry = ToolRegistry(tools)
    check_one_style(registry)
    _check_limits(max_turns=max_turns, max_tokens=max_tokens, max_result_chars=max_result_chars)
    if output_schema is not None:
        check_schema(output_schema)
        system = _paragraphs(system, schema_instruction(output_schema))
    memory = SessionMemoryStore() if memory is None else memory
    caller = ToolCaller(
        tools=registry,
        hooks=hooks or Hooks(),
        session_id=session_id,
        record=partial(memory.append, session_id),
        emit=on_event or (lambda event: None),
        stop=stop or threading.Event(),
        max_result_chars=max_result_chars,
    )
    loop = _Loop(model, caller, memory, system, output_schema, max_turns, max_tokens, on_event)
    if prompt is not None:
        loop.begin(prompt)
    elif hooks is None:  # An agent step's hooks keep their own record of which calls began.
        loop.fail_unanswered_once_only_calls()
    return loop.run()


@dataclass(frozen=True)
class _Loop:
    model: Model
    caller: ToolCaller
    memory: SessionMemory
    system: str | None
    output_schema: dict[str, Any] | None
    max_turns: int
    max_tokens: int | None
    on_event: OnEvent | None

    def begin(self, prompt: str) -> None:
        if not prompt.strip():
            raise InputError("the prompt is empty")
        turn = self._load().open_turn
        for _, call in turn.unanswered() if turn else ():
            self._record_error(call, _INTERRUPTED)
        self.caller.record(Message(role="user", content=prompt, kind=PROMPT))

    def fail_unanswered_once_only_calls(self) -> None:
        """Fail each unanswered `at_most_once` call, since it may already have begun."""
        once = {tool.name for tool in self.caller.tools if tool.spec.at_most_once}
        turn = self._load().open_turn
        for _, call in turn.unanswered() if turn else ():
            if call.name in once:
                self._record_error(call, f"{_INTERRUPTED} Do not make it again.")

    def run(self) -> AgentResult:
        while True:
            transcript = self._load()
            if not transcript.messages:
                session = quoted(self.caller.session_id)
                raise InputError(f"session {session} has nothing to resume; give a prompt")
            if turn := transcript.open_turn:
                if turn.reply.tool_calls:
                    self.caller.answer(turn)
                    self.caller.hooks.after_tools()
                elif result := self._review(turn, transcript):
                    return result
                transcript = self._load()
            self._ask_until_it_fits(transcript)

    def _ask_until_it_fits(self, transcript: Transcript) -> None:
        while True:
            self._check_budgets(transcript)
            try:
                return self._ask(transcript)
            except ContextExceededError:
                if not (summary := summarize(self.model, transcript, self.caller.stop)):
                    raise
            self.caller.record(summary)
            transcript = self._load()

    def _record_error(self, call: ToolCall, text: str) -> None:
        self.caller.record(Message(role="tool", content=text, tool_call_id=call.id, is_error=True))

    def _load(self) -> Transcript:
        return Transcript(self.memory.load(self.caller.session_id))

    def _review(self, turn: Turn, transcript: Transcript) -> AgentResult | None:
        """Accept a final answer, or record what is wrong with it."""
        answer = read_answer(turn.reply, self.output_schema)
        if answer.fault:
            if transcript.corrections() >= _MOST_CORRECTIONS:
                raise AgentError(
                    f"the model gave {_MOST_CORRECTIONS + 1} unusable answers in a row; "
                    f"the last {answer.fault}",
                    "bad_output",
                )
            correction = f"Your answer {answer.fault}. Try again."
            self.caller.record(Message(role="user", content=correction, kind=CORRECTION))
            return None
        if objection := self.caller.hooks.review(answer.text):
            self.caller.record(Message(role="user", content=objection, kind=OBJECTION))
            return None
        turns = len(transcript.turns)
        return AgentResult(answer.text, answer.output, transcript.messages, turns, transcript.usage)

    def _check_budgets(self, transcript: Transcript) -> None:
        if transcript.repeated_turns() > _WARN_AT_REPEATED_TURNS:
            activity = _last_activity(transcript.turns[-1])
            raise AgentError(
                f"the model kept repeating itself after a warning{activity}", "repeating"
            )
        if len(transcript.turns) >= self.max_turns:
            activity = _last_activity(transcript.turns[-1])
            raise AgentError(
                f"the model did not finish within its limit of {self.max_turns:,} turns{activity}",
                "max_turns",
            )
        used = transcript.usage.total_tokens
        if self.max_tokens is not None and used >= self.max_tokens:
            raise AgentError(
                f"the model did not finish within its limit of {self.max_tokens:,} tokens; "
                f"it used {used:,}",
                "max_tokens",
            )

    def _ask(self, transcript: Transcript) -> None:
        if self.caller.stop.is_set():
            raise StoppedError
        specs = [tool.spec for tool in self.caller.tools]
        reply = self.model.complete(
            self._request(transcript),
            tools=specs,
            # A server that enforces a schema leaves the model no way to call a tool.
            schema=None if specs else self.output_schema,
            on_delta=self._emit_delta if self.on_event else None,
            stop=self.caller.stop,
        )
        self.caller.record(with_unique_ids(reply, transcript.messages))

    def _request(self, transcript: Transcript) -> list[Message]:
        *earlier, last = transcript.shown()
        warning = (
            _REPEAT_WARNING if transcript.repeated_turns() == _WARN_AT_REPEATED_TURNS else None
        )
        # These are appended to the last message, because strict servers refuse a user message after
        # a tool result.
        content = _paragraphs(last.content, warning, self.caller.hooks.reminder())
        system = [Message(role="system", content=self.system)] if self.system else []
        return [*system, *earlier, last.model_copy(update={"content": content})]

    def _emit_delta(self, kind: DeltaKind, text: str) -> None:
        event = AgentEvent("text_delta" if kind == "text" else "reasoning_delta", {"text": text})
        self.caller.emit(event)


def _check_limits(**limits: int | None) -> None:
    for name, limit in limits.items():
        if limit is not None and limit < 1:
            raise InputError(f"{name} must be 1 or more, not {limit}")


def _paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def _last_activity(turn: Turn) -> str:
    """The end of a message about a limit, which says what the model was last doing."""
    if turn.feedback:
        return f"; it was last told: {shorten(turn.feedback[-1].content, 300)}"
    return f"; it last called {listing(dict.fromkeys(c.name for c in turn.reply.tool_calls))}"
