"""Putting one small question to the model, and sending back what is wrong with its answer."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runner.errors import CompileError, InputError
from runner.llm import Message, ModelSettings, OpenAICompatibleModel
from runner.llm.answers import read_answer
from runner.masking import MASK, mask
from runner.workflow.wording import shorten

ATTEMPTS = 3
_CREDENTIAL = re.compile(
    r"""(://[^/\s:@]*:(?=[^/\s]*@)|\b(?:bearer|basic) (?=\S{8})"""
    r"""|(?:password|token|secret|api.?key)["']?(?:=|: ?)["']?)[^\s"'&@]+""",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Lesson:
    """How to answer one kind of question. It never varies, so a server can cache it."""

    rule: str
    examples: Sequence[tuple[str, Any]]

    def messages(self) -> list[Message]:
        messages = [Message(role="system", content=f"{self.rule} Answer with JSON alone.")]
        for question, answer in self.examples:
            messages.append(Message(role="user", content=question))
            messages.append(Message(role="assistant", content=json.dumps(answer)))
        return messages


class Asker:
    """Opens the model at the first question, so that a brief that raises none needs none."""

    def __init__(self, settings: ModelSettings, on_question: Callable[[str], object]) -> None:
        self.calls = 0
        self.budget = settings.prompt_budget
        self.is_configured = settings.configured
        self._settings, self._on_question = settings, on_question

    @cached_property
    def _model(self) -> OpenAICompatibleModel:
        if missing := " and ".join(self._settings.missing):
            raise InputError(f"this needs a model: set {missing}, in the environment or in .env")
        return OpenAICompatibleModel(
            settings=self._settings, temperature=self._settings.temperature or 0
        )

    def close(self) -> None:
        if "_model" in vars(self):
            self._model.close()

    def without_secrets(self, text: str) -> str:
        """Masks the secrets of the settings, the model's key, and what looks like a credential."""
        return _CREDENTIAL.sub(rf"\1{MASK}", self._model.without_secrets(mask(text)))

    def ask(
        self, lesson: Lesson, question: str, keys: dict[str, Any], about: str
    ) -> dict[str, Any]:
        """An object with these keys, each meeting its schema. `about` says what it is for."""
        schema = {
            "type": "object",
            "properties": keys,
            "required": list(keys),
            "additionalProperties": False,
        }
        model = self._model
        self._on_question(about)
        messages = [*lesson.messages(), Message(role="user", content=mask(question))]
        for _ in range(ATTEMPTS):
            self.calls += 1
            reply = model.complete(messages, schema=schema)
            answer = read_answer(reply, schema)
            if answer.fault is None:
                return dict(answer.output)
            messages.append(Message(role="assistant", content=reply.content[:500]))
            messages.append(Message(role="user", content=f"That {answer.fault}. Answer again."))
        raise CompileError(
            f"{model.name} could not give {about} in {ATTEMPTS} attempts. Its last answer "
            f"{answer.fault}: {shorten(answer.text, 200) or '(nothing)'}\n"
            "Nothing was stored. Try a stronger model, or write the step's call in backticks."
        )


def one_of(options: Sequence[str | None]) -> dict[str, Any]:
    unique = list(dict.fromkeys(options))
    return {"type": ["string", "null"] if None in unique else "string", "enum": unique}


def text_or_null(longest: int) -> dict[str, Any]:
    """The bound keeps a small model from writing on and on within the string."""
    return {"type": ["string", "null"], "maxLength": min(longest, 1000)}
