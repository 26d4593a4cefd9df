"""A client for any OpenAI-compatible server. httpx loads with the first request."""

from runner.llm.client import OpenAICompatibleModel
from runner.llm.errors import ModelError, StoppedError
from runner.llm.messages import Message, ToolCall, Usage, with_unique_ids
from runner.llm.model import DeltaKind, Model, OnDelta, ToolDescription
from runner.llm.settings import ModelSettings
from runner.llm.structured import find_json, parse_json, schema_instruction

__all__ = [
    "DeltaKind",
    "Message",
    "Model",
    "ModelError",
    "ModelSettings",
    "OnDelta",
    "OpenAICompatibleModel",
    "StoppedError",
    "ToolCall",
    "ToolDescription",
    "Usage",
    "find_json",
    "parse_json",
    "schema_instruction",
    "with_unique_ids",
]
