"""Keeping the API key and the address's password out of whatever a server sends back."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

MASK = "***"
_SHORTEST_SECRET = 8
_SHORTEST_IN_DATA = 16


class Redactor:
    """A very short key is taken for a placeholder such as `none`, and stays in answers."""

    def __init__(self, secrets: Iterable[str]) -> None:
        given = set(filter(None, secrets))
        self._placeholders = {one for one in given if len(one) < _SHORTEST_SECRET}
        spellings = {form for one in given - self._placeholders for form in _spellings(one)}
        self._secrets = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def data(self, text: str) -> str:
        """Redact only long keys: a tool's result may hold a placeholder such as `lm-studio`."""
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_IN_DATA:
                text = text.replace(secret, MASK)
        return text

    def error(self, text: str) -> str:
        """Redact an error. Here a placeholder is hidden too, wherever it is a whole word."""
        text = self.text(text)
        for word in self._placeholders:
            text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", MASK, text)
        return text

    def value(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case list() | tuple():
                return [self.value(item) for item in value]
            case dict():
                return {self.text(key): self.value(item) for key, item in value.items()}
        return value

    def split(self, text: str) -> tuple[str, str]:
        """Split streamed text into a part that is safe to show and a tail that may start a key."""
        text = self.text(text)
        longest = len(self._secrets[0]) if self._secrets else 0
        for start in range(max(0, len(text) - longest), len(text)):
            if any(secret.startswith(text[start:]) for secret in self._secrets):
                return text[:start], text[start:]
        return text, ""


def _spellings(secret: str) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    return {secret, in_json, in_json.replace("/", r"\/"), quote(secret, safe="")}
