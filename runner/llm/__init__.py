"""A client for any OpenAI-compatible server. httpx loads with the first request."""

from runner.llm.interface import DeltaKind, Model, OnDelta, ToolDescription
from runner.llm.messages import Message, ToolCall, Usage, with_unique_ids
from runner.llm.model_errors import ContextExceededError, ModelError, StoppedError
from runner.llm.model_settings import ModelSettings
from runner.llm.openai_compatible import OpenAICompatibleModel
from runner.llm.structured_output import find_json, parse_json, schema_instruction

__all__ = [
    "ContextExceededError",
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
