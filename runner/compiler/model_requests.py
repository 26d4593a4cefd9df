"""The compiler's requests to the model."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from runner.common.errors import CompileError, InputError
from runner.common.masking import MASK, mask
from runner.common.wording import shorten
from runner.llm import Message, ModelSettings, OpenAICompatibleModel
from runner.llm.final_answer import Answer, read_answer

ATTEMPTS = 3
_CREDENTIAL = re.compile(
    r"""(://[^/\s:@]*:(?=[^/\s]*@)|\b(?:bearer|basic) (?=\S{8})"""
    r"""|(?:password|token|secret|api.?key)["']?(?:=|: ?)["']?)[^\s"'&@]+""",
    re.IGNORECASE,
)


class ModelRequester:
    """Sends the compiler's requests to the model, and counts them.

    The client is created at the first request, so a brief that needs no model works without one.
    """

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

    @property
    def model_name(self) -> str:
        return self._model.name

    def close(self) -> None:
        if "_model" in vars(self):
            self._model.close()

    def without_secrets(self, text: str) -> str:
        """Masks the secrets of the settings, the model's key, and what looks like a credential."""
        return _CREDENTIAL.sub(rf"\1{MASK}", self._model.without_secrets(mask(text)))

    def send(
        self, rules: str, turns: Sequence[str], about: str, schema: dict[str, Any] | None = None
    ) -> Answer:
        """Send one request. `turns` alternate between us and the model; `about` is its purpose."""
        model, messages = self._model, [Message(role="system", content=rules)]
        for index, text in enumerate(turns):
            messages.append(Message(role="assistant" if index % 2 else "user", content=mask(text)))
        self._on_question(about)
        self.calls += 1
        return read_answer(model.complete(messages, schema=schema), schema)

    def ask(
        self, rules: str, turns: Sequence[str], keys: dict[str, Any], about: str
    ) -> dict[str, Any]:
        """Ask for a JSON object with these keys and schemas, and ask again if the answer is bad."""
        for _ in range(ATTEMPTS):
            answer = self.send(rules, turns, about, object_of(keys))
            if answer.fault is None:
                return dict(answer.output)
            turns = [*turns, answer.text[:500], f"That {answer.fault}. Answer again."]
        raise CompileError(
            f"{self.model_name} could not give {about} in {ATTEMPTS} attempts. Its last answer "
            f"{answer.fault}: {shorten(answer.text, 200) or '(nothing)'}"
        )


def object_of(keys: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": keys,
        "required": list(keys),
        "additionalProperties": False,
    }


def one_of(options: Sequence[str | None]) -> dict[str, Any]:
    unique = list(dict.fromkeys(options))
    return {"type": ["string", "null"] if None in unique else "string", "enum": unique}
