"""Settings, read from the environment or a `.env` file in the current folder."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from runner.common.errors import InputError

ENV_PREFIX = "BRIEFRUN_"
MIB = 1024 * 1024

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?\s*", re.ASCII)
LONGEST_DURATION = 3650 * _SECONDS_IN["d"]


def parse_duration(value: object) -> float:
    """Return the seconds in a number, or in text such as `500ms`, `30s`, `5m`, `2h` or `1d`."""
    seconds = math.nan
    if isinstance(value, str) and (match := _DURATION.fullmatch(value)):
        seconds = round(float(match[1]) * _SECONDS_IN[match[2] or "s"], 6)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    if not 0 <= seconds <= LONGEST_DURATION:
        raise ValueError(
            f"{value!r} is not a duration: give seconds, or text such as 500ms, 30s, 5m, 2h or 1d, "
            "up to ten years"
        )
    return float(seconds)


def parse_age(value: object) -> float:
    """A duration past which things are deleted, where 30 must not be taken for 30 seconds."""
    seconds = parse_duration(value)
    if seconds and isinstance(value, str) and value.rstrip()[-1].isdigit():
        raise ValueError(f"{value!r} needs its unit, as in {value.strip()}d")
    return seconds


Duration = Annotated[float, BeforeValidator(parse_duration)]


def from_environment(prefix: str) -> SettingsConfigDict:
    """How settings are read. They may hold secrets, so errors never quote them."""
    return SettingsConfigDict(
        env_prefix=prefix,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        hide_input_in_errors=True,
        str_strip_whitespace=True,
    )


def _check_smtp_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("smtp", "smtps") and parts.hostname and parts.port != 0:
            return url
    raise ValueError("must be an address such as smtp://user:password@host:587, or smtps://…")


def _check_webhook_secret(secret: str) -> str:
    """Standard Webhooks' libraries agree on a secret's key only if it is base64."""
    key = re.fullmatch(r"(?:whsec_)?([A-Za-z0-9+/]+)={0,2}", secret)
    if key and len(key[1]) % 4 != 1:
        return secret
    raise ValueError(
        "must be base64, with or without whsec_ before it. Make one with `openssl rand -base64 32`,"
        " or keep this key with `printf %s SECRET | openssl base64 -A`"
    )


def _check_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError("may hold only ASCII letters, digits and signs, with no space")
    return token


_Token = Annotated[str, AfterValidator(_check_token)]


class Limits(BaseModel):
    """The most that Briefrun accepts. A refusal names the setting that raises the limit."""

    max_brief_bytes: PositiveInt = MIB // 4
    max_workflow_bytes: PositiveInt = 4 * MIB
    max_steps: PositiveInt = 10_000
    max_payload_bytes: PositiveInt = 4 * MIB
    max_items: PositiveInt = 100_000
    max_results_bytes: Annotated[int, Field(ge=1, le=400 * MIB)] = 64 * MIB
    max_depth: PositiveInt = 8
    max_nesting: Annotated[int, Field(ge=1, le=128)] = 64


class Settings(BaseSettings, Limits):
    """Every setting; `BRIEFRUN_` plus a field's name in capitals is its environment variable."""

    model_config = from_environment(ENV_PREFIX)

    home: Path = Path(".briefrun")
    redis_url: str | None = Field(default=None, repr=False)
    redis_prefix: str = Field(default="briefrun", pattern=r"^[\w.:-]+$")
    database_url: str | None = Field(default=None, repr=False)
    tools: str | None = None
    mcp_servers: Path | None = None

    workspace: Path = Path("workspace")
    http_hosts: str | None = None
    http_timeout: Annotated[Duration, Field(gt=0)] = 60
    allow_commands: bool = False

    webhook_secret: Annotated[str, AfterValidator(_check_webhook_secret)] | None = Field(
        default=None, repr=False
    )
    smtp_ca_file: Path | None = None
    smtp_url: Annotated[str, AfterValidator(_check_smtp_url)] | None = Field(
        default=None, repr=False
    )
    email_from: str | None = None

    api_token: _Token | None = Field(default=None, repr=False)
    api_read_token: _Token | None = Field(default=None, repr=False)
    log_format: Annotated[Literal["text", "json"], BeforeValidator(str.lower)] = "text"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"
    tracing: bool = False

    lease: Annotated[Duration, Field(ge=2)] = 15
    crash_budget: PositiveInt = 5
    max_stuck_threads: PositiveInt = 200
    max_suspects: PositiveInt = 8
    archive_after: Duration = 5
    retention: Annotated[float, BeforeValidator(parse_age)] | None = None

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the settings; an override of `None` counts as not given."""
        try:
            settings = cls(**{name: v for name, v in overrides.items() if v is not None})
        except ValidationError as error:
            raise InputError(
                "\n".join(
                    f"{ENV_PREFIX}{str(fault['loc'][0]).upper()}: "
                    + fault["msg"].removeprefix("Value error, ")
                    for fault in error.errors()
                )
            ) from None
        except (OSError, UnicodeError) as error:
            raise InputError(f".env: cannot be read as UTF-8 text: {error}") from None
        settings.home = settings.home.expanduser().resolve()
        settings.workspace = settings.workspace.expanduser().absolute()
        return settings

    def to_environment(self) -> dict[str, str]:
        """The variables that give a child process these same settings."""
        return {
            ENV_PREFIX + name.upper(): f"{value:f}s" if isinstance(value, float) else str(value)
            for name, value in self
            if value is not None
        }

    def make_home(self) -> Path:
        """Create the home folder, private and ignored by git, unless it is there."""
        try:
            if not self.home.is_dir():
                self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
                (self.home / ".gitignore").write_text("*\n")
        except OSError as error:
            raise InputError(
                f"{ENV_PREFIX}HOME: cannot create {self.home}: {error.strerror}"
            ) from None
        return self.home


def without_password(url: str) -> str:
    """Return an address that is fit to show, even if it is too malformed to parse."""
    url = re.sub(r"(?i)(password=)[^& ]*", r"\1***", url)
    # A login with no colon may be a password that lacks the one before it.
    return re.sub(r"(?s)^((?:[\w+.-]+://)?+(?:[^:@]*:)?).*@", r"\1***@", url)
