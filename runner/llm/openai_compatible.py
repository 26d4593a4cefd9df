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
from runner.llm.frames import read_frames
from runner.llm.interface import OnDelta, ToolDescription
from runner.llm.messages import Message, Usage, with_unique_ids
from runner.llm.model_errors import Failure, ModelError, StoppedError
from runner.llm.model_settings import ModelSettings
from runner.llm.reply import Reply
from runner.llm.request import Request
from runner.llm.structured import find_json
from runner.llm.transport import Transport

log = logging.getLogger("briefrun.llm")

_LONGEST_BACK_OFF = 30
_LONGEST_RETRY_AFTER = 120
_CHECK_TIMEOUT = 10
_LONGEST_CAUSE = 600
_SMALLEST_CONTEXT = 1024
_MOST_CHARACTERS_PER_TOKEN = 8
_RUN = re.compile(r"(\W)\1+")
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
        # Replaced whole, so threads that race can only cost each other a refused request.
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
        reply, dialect = self._ask(request, self._dialect, on_delta, stop)
        if schema is not None and not (reply.tool_calls or reply.truncated):
            was_told = request.states_schema or dialect.format != "json_schema"
            if not was_told and find_json(reply.content) is None:
                # The server took the schema and ignored it, so the model has never seen it.
                spent = reply.usage or Usage()
                in_words = replace(dialect, format="prompt", format_is_passing=True)
                reply, dialect = self._ask(request, in_words, on_delta, stop)
                reply = reply.model_copy(update={"usage": spent + (reply.usage or Usage())})
            reply = reply.model_copy(update={"content": find_json(reply.content) or reply.content})
        self._dialect = dialect.lasting()
        return with_unique_ids(reply, messages)

    def check(self) -> None:
        """Raise `ModelError` unless the server lists its models for us. It costs no tokens."""
        failure = self._list_models(self._endpoint.authorization)
        other = self._endpoint.anthropic_authorization
        if failure and failure.status in (400, 401) and other and not self._list_models(other):
            return
        if failure:
            raise self._explain(failure)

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
        return f"OpenAICompatibleModel({self._endpoint.shown!r}, {self.name!r})"

    def _list_models(self, authorization: dict[str, str]) -> Failure | None:
        timeout = min(self._settings.timeout, _CHECK_TIMEOUT)
        chunks = self._transport.fetch("models", None, timeout, threading.Event(), authorization)
        try:
            if b"".join(chunks).lstrip().startswith((b"{", b"[")):
                return None
        except Failure as failure:
            return failure
        return Failure("does not answer in JSON", advice="Check LLM_BASE_URL.", permanent=True)

    def _ask(
        self, request: Request, dialect: Dialect, on_delta: OnDelta | None, stop: threading.Event
    ) -> tuple[Message, Dialect]:
        """Try until there is a reply, and return it with the dialect that got it."""
        retries = 0
        while not stop.is_set():
            body, reply = request.body(dialect), Reply(self._endpoint.redactor, on_delta)
            try:
                return self._exchange(request, body, reply, stop), dialect
            except Failure as failure:
                adapted, error = dialect.after(failure, body), self._explain(failure)
            # Errors are raised out here, where the server's own words are not their context.
            if reply.was_shown:
                raise error  # Another attempt would tell the listener the same words twice.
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

    def _exchange(
        self, request: Request, body: dict[str, Any], reply: Reply, stop: threading.Event
    ) -> Message:
        text = _SURROGATE.sub("\ufffd", json.dumps(body, ensure_ascii=False))
        timeout = self._settings.timeout
        chunks = self._transport.fetch("chat/completions", text.encode(), timeout, stop)
        try:
            with closing(chunks):
                for frame in read_frames(chunks):
                    reply.add(frame)
        except Failure as failure:
            # A connection that is lost after the last word takes only the usage with it.
            if reply.ending is None or failure.status:
                raise
        message = reply.finish(request.names, len(text))
        _check_prompt_was_read(request, message, reply.is_from_ollama)
        return message

    def _explain(self, failure: Failure) -> ModelError:
        cause = " ".join(self._endpoint.redactor.error(failure.cause).split())
        if len(cause) > _LONGEST_CAUSE:
            cause = cause[:_LONGEST_CAUSE] + "…"
        cause = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in cause)
        return ModelError(
            f"the model at {self._endpoint.shown} {cause.rstrip('.')}. {failure.advice}".rstrip(),
            permanent=failure.permanent,
            retry_after=failure.retry_after,
        )


def _check_prompt_was_read(request: Request, reply: Message, is_from_ollama: bool) -> None:
    """Ollama drops what does not fit its context and says nothing; only the count shows it.

    From another server a low count proves nothing, since some leave out what they had cached.
    """
    # A long run of spaces or dashes can be a single token.
    sent = sum(len(_RUN.sub(r"\1", message.content)) for message in request.messages)
    read = reply.usage.input_tokens if reply.usage else 0
    if not _SMALLEST_CONTEXT <= read < sent / _MOST_CHARACTERS_PER_TOKEN:
        return
    cause = f"read only {read} tokens of a prompt of at least {sent} characters"
    advice = "Give it a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH."
    if is_from_ollama:
        raise Failure(cause, advice=advice, permanent=True)
    log.warning("The model %s, so its server may have cut the prompt. %s", cause, advice)
