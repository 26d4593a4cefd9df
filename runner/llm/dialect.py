"""Which request fields one server accepts, learnt from the requests that it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from runner.llm.model_errors import RequestFailure

_REFUSING_STATUSES = (400, 404, 422, 500, 501)
_OPTIONAL_FIELDS = (
    *("stream_options", "temperature", "reasoning_effort", "chat_template_kwargs"),
    *("reasoning", "thinking"),
)
_ECHOED = ("reasoning_details", "extra_content")
_WANTED = re.compile(r"passed back|sent back|missing|is required", re.I)
_UNWANTED = re.compile(r"extra_forbidden|not permitted|unsupported", re.I)
_TOOLS_WITH_REASONING = re.compile(r"tools with reasoning.effort", re.I)
_ABOUT_FORMAT = re.compile(
    r"response.format|schema|json.(object|mode)|grammar|structured.output|no endpoints found", re.I
)
_ABOUT_ONE_SCHEMA = re.compile(r"invalid (json )?schema|grammar|conversion", re.I)


@dataclass(frozen=True)
class Dialect:
    host: str = ""
    refused: frozenset[str] = frozenset()
    """Fields to leave out, of the request or of its messages."""
    token_field: str = "max_tokens"
    always_wants_reasoning: bool = False
    tools_exclude_reasoning: bool = False
    """The server takes tools only if it is told not to reason."""
    format: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    format_is_temporary: bool = False
    """The server refused only this schema, so the next call tries a schema again."""

    def adapted_to(self, failure: RequestFailure, body: dict[str, Any]) -> Self | None:
        """A dialect that avoids what the server complained of, if there is one."""
        if failure.status not in _REFUSING_STATUSES:
            return None

        def mentions(field: str) -> bool:
            return bool(re.search(rf"\b{field}\b", failure.response_body, re.I))

        if "max_tokens" in body and mentions("max_completion_tokens"):
            return replace(self, token_field="max_completion_tokens")
        if _TOOLS_WITH_REASONING.search(failure.response_body) and not self.tools_exclude_reasoning:
            return replace(self, tools_exclude_reasoning=True)
        if _WANTED.search(failure.response_body) and not _UNWANTED.search(failure.response_body):
            if mentions("reasoning_content") and not self.always_wants_reasoning:
                return replace(self, always_wants_reasoning=True)
            sent = []
        else:
            sent = [one for one in ("reasoning_content", *_ECHOED) if _is_echoed(one, body)]
        for field in (*sent, *(one for one in _OPTIONAL_FIELDS if one in body)):
            if mentions(field):
                return replace(self, refused=self.refused | {field})
        if "response_format" in body and _ABOUT_FORMAT.search(failure.response_body):
            was_schema = body["response_format"]["type"] == "json_schema"
            is_temporary = self.format_is_temporary or bool(
                _ABOUT_ONE_SCHEMA.search(failure.response_body)
            )
            return replace(
                self,
                format="json_object" if was_schema else "prompt",
                format_is_temporary=is_temporary,
            )
        return None

    def for_next_call(self) -> Self:
        """The dialect to use for the next call."""
        if self.format_is_temporary:
            return replace(self, format="json_schema", format_is_temporary=False)
        return self

    def reasoning_switch(self, on: bool) -> dict[str, Any]:
        """The fields that turn reasoning on or off.

        There is no standard field. A server ignores those it does not know, or names them in an
        error.
        """
        if self.host == "openrouter.ai":
            return {"reasoning": {"enabled": on}}
        if self.host == "api.deepseek.com":
            return {"thinking": {"type": "enabled" if on else "disabled"}}
        return {
            "reasoning_effort": "medium" if on else "none",
            "chat_template_kwargs": {"enable_thinking": on},
        }


def _is_echoed(field: str, body: dict[str, Any]) -> bool:
    return any(
        field in part
        for message in body["messages"]
        for part in (message, *message.get("tool_calls", ()))
    )
