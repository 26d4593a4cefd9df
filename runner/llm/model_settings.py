"""Which model to call and how, read from the environment or a `.env` file."""

import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeInt, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings

from runner.common.errors import InputError
from runner.common.settings import Duration, from_environment

ENV_PREFIX = "LLM_"


class ModelSettings(BaseSettings):
    """`LLM_` plus a field's name in capitals is its environment variable."""

    model_config = from_environment(ENV_PREFIX)

    base_url: str | None = Field(default=None, repr=False)
    """The address of the model's server, which usually ends in `/v1`. It is required to call a
    model. If it contains a login and there is no key, the login is sent as Basic authentication."""
    model: str | None = None
    """The model's name on that server. It is required to call a model."""
    api_key: SecretStr | None = Field(default=None, repr=False)
    """The key, which is sent as a bearer token."""
    reasoning: bool | None = None
    """Turns the model's reasoning `on` or `off`. Without it, the server chooses."""
    timeout: Annotated[Duration, Field(gt=0)] = 600
    """How long one request may take, from its start to the end of the reply."""
    max_tokens: PositiveInt | None = None
    """The most tokens in one reply. Without it, the server chooses."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """The sampling temperature, from 0 to 2. Without it, the server chooses."""
    retries: Annotated[NonNegativeInt, Field(le=100)] = 3
    """How many more times a request is tried after a failure that may be temporary."""
    retry_delay: Duration = 1
    """The pause before the first retry. It doubles each time, with some jitter, up to about 30
    seconds."""
    prompt_budget: Annotated[int, Field(ge=500)] = 60_000
    """How many characters the descriptions of your tools may take up in a request of the compiler.
    If they need more, the model is first asked to pick among them."""

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the settings; an override of `None` counts as not given."""
        try:
            return cls(**{name: v for name, v in overrides.items() if v is not None})
        except ValidationError as error:
            message = "\n".join(
                f"{ENV_PREFIX}{str(fault['loc'][0]).upper()}: "
                + ("must be on or off" if fault["type"] == "bool_parsing" else fault["msg"])
                for fault in error.errors()
            ).replace("Value error, ", "")
        except (OSError, UnicodeError) as error:
            message = f".env: cannot be read as UTF-8 text: {error}"
        # Raised out here, so that it has no context that holds the values.
        raise InputError(message)

    @property
    def missing(self) -> list[str]:
        """The names of the required settings that are not set."""
        required = ("base_url", "model")
        return [ENV_PREFIX + name.upper() for name in required if not getattr(self, name)]

    @property
    def configured(self) -> bool:
        return not self.missing

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url and not _is_web_address(url):
            raise ValueError(
                "must be an http:// or https:// address, such as http://localhost:11434/v1, "
                "with any password in it percent-encoded"
            )
        return url

    @field_validator("api_key")
    @classmethod
    def _check_key(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not re.fullmatch(r"[ -~]*", text):
            raise ValueError("may hold only printable ASCII characters, on one line")
        return SecretStr(text) if text else None


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    # An "@" after the host is a password whose "/", "?" or "#" ended the host early.
    has_stray_login = "@" in parts.path + parts.query + parts.fragment and ":" in parts.netloc
    is_clean = url.isprintable() and " " not in url and not has_stray_login
    return parts.scheme in ("http", "https") and has_host and is_clean
