"""A server's address and credentials."""

import base64
from urllib.parse import unquote, urlsplit, urlunsplit

from runner.llm.model_settings import ModelSettings
from runner.llm.redaction import Redactor


class Endpoint:
    """Keeps the credentials out of the URL, because httpx logs URLs."""

    def __init__(self, settings: ModelSettings) -> None:
        parts = urlsplit(settings.base_url or "")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self.host = parts.hostname or ""
        self.safe_url = urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, "", ""))
        self._query = f"?{parts.query}" if parts.query else ""

        key = settings.api_key.get_secret_value() if settings.api_key else ""
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        login = base64.b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        self.authorization: dict[str, str] = {}
        if key or login:
            self.authorization["Authorization"] = f"Bearer {key}" if key else f"Basic {login}"
        self.anthropic_authorization = (
            {"x-api-key": key, "anthropic-version": "2023-06-01"} if key else None
        )
        """Anthropic takes a bearer key for completions, but only this for its list of models."""
        self.redactor = Redactor([key, password or user, parts.password or "", login])

    def url(self, path: str) -> str:
        return f"{self.safe_url}/{path}{self._query}"
