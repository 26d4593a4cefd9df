"""The client: one call of a model, with its retries and fallbacks."""

import json
import logging
import random
import re
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Self

from runner.common.errors import InputError
from runner.llm.dialect import Dialect
from runner.llm.endpoint import Endpoint
from runner.llm.interface import OnDelta, ToolDescription
from runner.llm.messages import Message, Usage, with_unique_ids
from runner.llm.model_errors import ContextExceededError, ModelError, RequestFailure, StoppedError
from runner.llm.model_settings import ModelSettings
from runner.llm.reply_builder import ReplyBuilder
from runner.llm.request import Request
from runner.llm.response_stream import read_frames
from runner.llm.structured_output import find_json
from runner.llm.transport import Transport

log = logging.getLogger("briefrun.llm")

_LONGEST_BACK_OFF = 30
_LONGEST_RETRY_AFTER = 120
_CHECK_TIMEOUT = 10
_LONGEST_CAUSE = 600
_SMALLEST_CONTEXT = 1024
_MOST_CHARACTERS_PER_TOKEN = 8
_REPEATED_SYMBOL = re.compile(r"(\W)\1+")
_SURROGATE = re.compile("[\ud800-\udfff]")


class OpenAICompatibleModel:
    """A model behind `/chat/completions`. Threads may share one.

    What is not given comes from `settings`, or else from the `LLM_*` variables.
    """

    def __init__(
        self,
        base_url: str | None = None,
        model: str | None = None,
        api_key: str | None = None,
        *,
        reasoning: bool | None = None,
        timeout: float | str | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        retries: int | None = None,
        retry_delay: float | str | None = None,
        settings: ModelSettings | None = None,
    ) -> None:
        given = {
            "base_url": base_url,
            "model": model,
            "api_key": api_key,
            "reasoning": reasoning,
            "timeout": timeout,
            "max_tokens": max_tokens,
            "temperature": temperature,
            "retries": retries,
            "retry_delay": retry_delay,
        }
        given = {name: value for name, value in given.items() if value is not None}
        if settings is None or given:
            settings = ModelSettings.load(**dict(settings or ()) | given)
        if settings.missing:
            raise InputError(
                f"no model is configured: set {' and '.join(settings.missing)}, "
                "in the environment or in .env"
            )
        self._settings = settings
        self._endpoint = Endpoint(settings)
        self._transport = Transport(self._endpoint)
        # It is immutable and replaced whole, so a race between threads costs one refused request at
        # most.
        self._dialect = Dialect(host=self._endpoint.host)

    @property
    def name(self) -> str:
        return self._settings.model or ""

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

        With a `schema`, the content is bare JSON if the reply held any. The caller checks it.
        """
        request = Request(self._settings, messages, tuple(tools), schema)
        stop = stop or threading.Event()
        reply, dialect = self._send_with_retries(request, self._dialect, on_delta, stop)
        if schema is not None and not (reply.tool_calls or reply.truncated):
            has_seen_schema = request.states_schema or dialect.format != "json_schema"
            if not has_seen_schema and find_json(reply.content) is None:
                # The server accepted the schema but ignored it, so ask again with it in the prompt.
                spent = reply.usage or Usage()
                in_prompt = replace(dialect, format="prompt", format_is_temporary=True)
                reply, dialect = self._send_with_retries(request, in_prompt, on_delta, stop)
                reply = reply.model_copy(update={"usage": spent + (reply.usage or Usage())})
            reply = reply.model_copy(update={"content": find_json(reply.content) or reply.content})
        self._dialect = dialect.for_next_call()
        return with_unique_ids(reply, messages)

    def check(self) -> None:
        """Raise `ModelError` unless the server lists its models for us. It costs no tokens."""
        failure = self._list_models(self._endpoint.authorization)
        other = self._endpoint.anthropic_authorization
        if failure and failure.status in (400, 401) and other and not self._list_models(other):
            return
        if failure:
            raise self._to_model_error(failure)

    def without_secrets(self, text: str) -> str:
        """A text, or a JSON text, with the key and the address's password masked."""
        return self._endpoint.redactor.data(text)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"OpenAICompatibleModel({self._endpoint.safe_url!r}, {self.name!r})"

    def _list_models(self, authorization: dict[str, str]) -> RequestFailure | None:
        timeout = min(self._settings.timeout, _CHECK_TIMEOUT)
        chunks = self._transport.fetch("models", None, timeout, threading.Event(), authorization)
        try:
            if b"".join(chunks).lstrip().startswith((b"{", b"[")):
                return None
        except RequestFailure as failure:
            return failure
        return RequestFailure(
            "does not answer in JSON", advice="Check LLM_BASE_URL.", permanent=True
        )

    def _send_with_retries(
        self, request: Request, dialect: Dialect, on_delta: OnDelta | None, stop: threading.Event
    ) -> tuple[Message, Dialect]:
        """Try until there is a reply, and return it with the dialect that got it."""
        retries = 0
        while not stop.is_set():
            body, reply = request.body(dialect), ReplyBuilder(self._endpoint.redactor, on_delta)
            try:
                return self._send_once(request, body, reply, stop), dialect
            except RequestFailure as failure:
                adapted, error = dialect.adapted_to(failure, body), self._to_model_error(failure)
            # Errors are raised outside the `except`, so that the unredacted failure is not their
            # context.
            if reply.has_streamed:
                raise error  # A retry would repeat text in `on_delta`.
            if adapted:
                log.debug("%s Asking in another way.", error)
                dialect = adapted
                continue
            asks_too_much = (error.retry_after or 0) > _LONGEST_RETRY_AFTER
            if error.permanent or asks_too_much or retries == self._settings.retries:
                raise error
            back_off = min(self._settings.retry_delay * 2**retries, _LONGEST_BACK_OFF)
            delay = max(error.retry_after or 0, back_off * random.uniform(0.75, 1.25))
            log.info("%s Trying again in %.1fs.", error, delay)
            retries += 1
            stop.wait(delay)
        raise StoppedError

    def _send_once(
        self, request: Request, body: dict[str, Any], reply: ReplyBuilder, stop: threading.Event
    ) -> Message:
        text = _SURROGATE.sub("\ufffd", json.dumps(body, ensure_ascii=False))
        timeout = self._settings.timeout
        chunks = self._transport.fetch("chat/completions", text.encode(), timeout, stop)
        try:
            with closing(chunks):
                for frame in read_frames(chunks):
                    reply.add(frame)
        except RequestFailure as failure:
            # If the connection is lost after the finish reason, only the token counts are missing.
            if reply.finish_reason is None or failure.status:
                raise
        message = reply.finish(request.names, len(text))
        _check_prompt_was_read(request, message, reply.is_from_ollama)
        return message

    def _to_model_error(self, failure: RequestFailure) -> ModelError:
        cause = " ".join(self._endpoint.redactor.error(failure.cause).split())
        if len(cause) > _LONGEST_CAUSE:
            cause = cause[:_LONGEST_CAUSE] + "…"
        cause = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in cause)
        message = f"the model at {self._endpoint.safe_url} {cause.rstrip('.')}. {failure.advice}"
        return (ContextExceededError if failure.is_too_long else ModelError)(
            message.rstrip(),
            permanent=failure.permanent,
            retry_after=failure.retry_after,
        )


def _check_prompt_was_read(request: Request, reply: Message, is_from_ollama: bool) -> None:
    """Detect a prompt that the server cut short.

    Ollama silently drops what does not fit its context, and only the token count shows it. Other
    servers may leave cached tokens out of the count, so for them this only logs a warning.
    """
    # A long run of spaces or dashes can be a single token.
    sent = sum(len(_REPEATED_SYMBOL.sub(r"\1", message.content)) for message in request.messages)
    read = reply.usage.input_tokens if reply.usage else 0
    if not _SMALLEST_CONTEXT <= read < sent / _MOST_CHARACTERS_PER_TOKEN:
        return
    cause = f"read only {read} tokens of a prompt of at least {sent} characters"
    advice = "Give it a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH."
    if is_from_ollama:
        raise RequestFailure(cause, advice=advice, permanent=True, is_too_long=True)
    log.warning("The model %s, so its server may have cut the prompt. %s", cause, advice)
