"""Building the body of a chat completion request."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runner.llm.dialect import Dialect
from runner.llm.interface import ToolDescription
from runner.llm.messages import Message, ToolCall
from runner.llm.model_settings import ModelSettings
from runner.llm.structured_output import is_json, is_strict, schema_instruction
from runner.llm.tool_names import ToolNames
from runner.llm.tool_schemas import portable_schema


@dataclass(frozen=True)
class Request:
    settings: ModelSettings
    messages: Sequence[Message]
    tools: Sequence[ToolDescription] = ()
    schema: dict[str, Any] | None = None

    @cached_property
    def names(self) -> ToolNames:
        return ToolNames(tool.name for tool in self.tools)

    @property
    def states_schema(self) -> bool:
        """Whether the messages themselves tell the model the schema."""
        words = "" if self.schema is None else schema_instruction(self.schema)
        return any(words in message.content for message in self.messages)

    def body(self, dialect: Dialect) -> dict[str, Any]:
        # `tool_choice` is never sent: some servers refuse it, and some ignore it.
        body = {
            "model": self.settings.model,
            "messages": self._messages(dialect),
            "tools": [self._tool(tool) for tool in self.tools] or None,
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": self.settings.temperature,
            dialect.token_field: self.settings.max_tokens,
            **self._format(dialect),
        }
        if self.settings.reasoning is not None:
            body |= dialect.reasoning_switch(self.settings.reasoning)
        if self.tools and dialect.tools_exclude_reasoning:
            body["reasoning_effort"] = "none"
        return _allowed(body, dialect)

    def _format(self, dialect: Dialect) -> dict[str, Any]:
        if self.schema is None or dialect.format == "prompt":
            return {}
        is_object = self.schema.get("type") == "object"
        if dialect.format == "json_object":
            return {"response_format": {"type": "json_object"}} if is_object else {}
        strict = is_object and is_strict(self.schema)
        described = {"name": "answer", "strict": strict, "schema": self.schema}
        return {
            "response_format": {"type": "json_schema", "json_schema": described},
            "provider": {"require_parameters": True} if dialect.host == "openrouter.ai" else None,
        }

    def _tool(self, tool: ToolDescription) -> dict[str, Any]:
        function = {
            "name": self.names.for_server(tool.name),
            "description": tool.description,
            "parameters": {"type": "object", "properties": {}} | portable_schema(tool.parameters),
        }
        return {"type": "function", "function": function}

    def _messages(self, dialect: Dialect) -> list[dict[str, Any]]:
        """The messages in an order that the strictest chat templates take."""
        messages = list(self.messages)
        if self.schema is not None and dialect.format != "json_schema" and not self.states_schema:
            place = next((n for n, one in enumerate(messages) if one.role != "system"), 0)
            messages.insert(place, Message(role="system", content=schema_instruction(self.schema)))
        sent: list[dict[str, Any]] = []
        for message in messages:
            before = sent[-1]["role"] if sent else None
            if message.role == before and before in ("system", "user"):
                sent[-1]["content"] += f"\n\n{message.content}"
                continue
            if (before, message.role) == ("tool", "user"):
                sent.append(self._message(Message(role="assistant"), dialect))
            sent.append(self._message(message, dialect))
        return sent

    def _message(self, message: Message, dialect: Dialect) -> dict[str, Any]:
        fields: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.role == "tool":
            fields["tool_call_id"] = message.tool_call_id
            if message.is_error:
                fields["content"] = f"Error: {message.content}"
        elif message.role == "assistant":
            if message.tool_calls:
                fields["tool_calls"] = [self._call(call, dialect) for call in message.tool_calls]
            elif not message.content:
                fields["content"] = "(no answer)"
            if dialect.always_wants_reasoning or (message.echo_reasoning and message.tool_calls):
                fields["reasoning_content"] = message.reasoning
        return _allowed(message.echo | fields, dialect)

    def _call(self, call: ToolCall, dialect: Dialect) -> dict[str, Any]:
        # Servers parse the arguments of earlier calls, and fail on any that are no JSON object.
        is_object = call.arguments.lstrip().startswith("{") and is_json(call.arguments)
        function = {
            "name": self.names.for_server(call.name),
            "arguments": call.arguments if is_object else "{}",
        }
        fields = {"id": call.id, "type": "function", "function": function}
        return _allowed(call.echo | fields, dialect)


def _allowed(fields: dict[str, Any], dialect: Dialect) -> dict[str, Any]:
    return {k: v for k, v in fields.items() if v is not None and k not in dialect.refused}
