"""Checking a model's final answer, and parsing it if there is a schema."""

import json
from dataclasses import dataclass
from typing import Any

from runner.common.errors import InputError
from runner.common.wording import spell_place
from runner.llm.messages import Message
from runner.llm.structured_output import find_json, parse_json
from runner.workflow.schemas import Schema

_MOST_MISMATCHES = 5


@dataclass(frozen=True)
class Answer:
    text: str
    output: Any = None
    fault: str | None = None
    """Why it cannot be used, worded to follow "the answer", as in "was empty"."""


def check_schema(schema: dict[str, Any], name: str = "output_schema") -> None:
    for place, message in Schema(schema).faults(unknown_keywords=False):
        raise InputError(f"{spell_place((name, *place))}: {message}")


def read_answer(reply: Message, schema: dict[str, Any] | None) -> Answer:
    text = reply.content.strip()
    if reply.truncated:
        return Answer(text, fault="was too long, and was cut off")
    if not text:
        return Answer(text, fault="was empty")
    if schema is None:
        return Answer(text, text)
    found = find_json(text)
    if schema.get("type") == "string" and not (found or "").startswith('"'):
        found = json.dumps(text, ensure_ascii=False)
    if found is None:
        return Answer(text, fault="was not valid JSON")
    output = parse_json(found)
    if mismatches := Schema(schema).mismatches(output)[:_MOST_MISMATCHES]:
        causes = "; ".join(f"{spell_place(place) or 'it'} {why}" for place, why in mismatches)
        return Answer(text, fault=f"did not match the schema: {causes.rstrip('.')}")
    return Answer(found, output)
