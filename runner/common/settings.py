"""Settings, read from the environment or a `.env` file in the current folder."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from runner.common.access_settings import Issuer, Members, Networks
from runner.common.actors import check_person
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
    """Parse the age at which things are deleted. It needs a unit, since 30 could mean days."""
    seconds = parse_duration(value)
    if seconds and isinstance(value, str) and value.rstrip()[-1].isdigit():
        raise ValueError(f"{value!r} needs its unit, as in {value.strip()}d")
    return seconds


Duration = Annotated[float, BeforeValidator(parse_duration)]


def from_environment(prefix: str) -> SettingsConfigDict:
    """How settings are read. They may hold secrets, so errors never quote them."""
    return SettingsConfigDict(
        defer_build=True,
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


def _check_public_url(url: str) -> str:
    if re.fullmatch(r"https?://[^/?#@\s]+/?", url):
        return url.rstrip("/")
    raise ValueError("must be an address with no path, such as https://briefrun.example.com")


def _check_blob_url(url: str) -> str:
    if re.match(r"/|~/|file:///|(s3|gs|az)://([^/?#@]*@)?[\w.-]+(/[^@?#]*)?(\?[^#]*)?$", url):
        return url
    raise ValueError(
        "must be the absolute path of a folder, or an address such as s3://bucket/briefrun, gs://… "
        "or az://…. Write any / in a key as %2F"
    )


def check_webhook_secret(secret: str) -> str:
    """The Standard Webhooks libraries derive the same key only from a Base64 secret."""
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
    """The size of the largest brief."""
    max_workflow_bytes: PositiveInt = 4 * MIB
    """The size of the largest workflow."""
    max_steps: PositiveInt = 10_000
    """The most steps that a workflow may have."""
    max_payload_bytes: PositiveInt = 4 * MIB
    """The size of the largest run input. A step's output that is larger goes to the blob store."""
    max_items: PositiveInt = 100_000
    """The most items that the list of a `forEach` may have."""
    max_results_bytes: Annotated[int, Field(ge=1, le=400 * MIB)] = 64 * MIB
    """The most that the results of one `forEach` may take up together before they go to the blob
    store, and the largest answer that a built-in tool reads into memory. It can be up to
    400 MiB."""
    max_value_bytes: PositiveInt = 512 * MIB
    """The size of the largest result, as JSON. A step that reads it holds it in memory."""
    max_file_bytes: PositiveInt = 50 * 1024 * MIB
    """The size of the largest file that a tool may return or download."""
    max_depth: PositiveInt = 8
    """How deeply sub-workflows and blocks may be nested."""
    max_hops: PositiveInt = 10
    """How many triggers in a row may fire, each because of the one before. It ends loops."""
    max_webhook_bytes: PositiveInt = MIB
    """The size of the largest body that a trigger's webhook takes."""
    max_webhooks_per_minute: PositiveInt = 6000
    """How many new, signed webhooks each trigger takes in a minute, on all servers together."""
    max_nesting: Annotated[int, Field(ge=1, le=128)] = 64
    """How deeply lists and objects may be nested in a value. It can be up to 128."""


class Settings(BaseSettings, Limits):
    """Every setting; `BRIEFRUN_` plus a field's name in capitals is its environment variable."""

    model_config = from_environment(ENV_PREFIX)

    home: Path = Path(".briefrun")
    """The folder for the embedded Redis server, the SQLite database, `api-token` and
    `worker.log`."""
    redis_url: str | None = Field(default=None, repr=False)
    """The `redis://`, `rediss://` or `unix://` address of Redis 6.2 or later, or of Valkey. With
    Sentinel, it is `redis+sentinel://host1:26379,host2:26379/service`. Without it, Briefrun starts
    its embedded server."""
    redis_prefix: str = Field(default="briefrun", pattern=r"^[\w.:-]+$")
    """The beginning of every Redis key. Installations with different prefixes can share a
    server."""
    database_url: str | None = Field(default=None, repr=False)
    """The database, as `postgresql://…` or `sqlite:///…`. PostgreSQL needs the `postgres` extra.
    Without this setting, Briefrun uses SQLite in the home folder."""
    blob_url: Annotated[str, AfterValidator(_check_blob_url)] | None = Field(
        default=None, repr=False
    )
    """Where files and large results are kept: the absolute path of a folder, or a bucket as
    `s3://…`, `gs://…` or `az://…`, which needs the `s3` extra. Without it, they are in the home
    folder, which serves only one machine."""
    tools: str | None = None
    """The modules or `.py` files that define your tools, separated by commas. The option `--tools`
    does the same. Without either, Briefrun loads `tools.py` if there is one."""
    mcp_servers: Path | None = None
    """An `mcpServers` file. The tools of the servers that it lists are added to yours."""

    workspace: Path = Path("workspace")
    """The folder in which the built-in tools read and write files. They cannot leave it."""
    http_hosts: str | None = None
    """The only hosts that `http_request` may reach, separated by commas. Without it, any host may
    be reached."""
    http_timeout: Annotated[Duration, Field(gt=0)] = 60
    """How long one `http_request` may take, redirects included."""
    allow_commands: bool = False
    """Set it to `on` to let the built-in tool `run_command` start programs."""

    webhook_secret: Annotated[str, AfterValidator(check_webhook_secret)] | None = Field(
        default=None, repr=False
    )
    """The key that signs webhooks, in base64. Without it, webhooks are not signed."""
    smtp_ca_file: Path | None = None
    """A PEM file with the certificate authority of your mail relay. It is trusted in addition to
    the system's own."""
    smtp_url: Annotated[str, AfterValidator(_check_smtp_url)] | None = Field(
        default=None, repr=False
    )
    """The address of the mail server, for notices and for the built-in tool `send_email`."""
    email_from: str | None = None
    """The sender of that mail. Without it, the sender is `briefrun@` and the host's name."""

    api_token: _Token | None = Field(default=None, repr=False)
    """The token that gives full access to the dashboard and the HTTP API. Without it, one is made
    on first use."""
    api_read_token: _Token | None = Field(default=None, repr=False)
    """A second token, which allows reading only."""
    public_url: Annotated[str, AfterValidator(_check_public_url)] = "http://127.0.0.1:8700"
    """The address at which people reach the dashboard. Workers need it for the links in notices."""
    trusted_proxies: Networks | None = None
    """The addresses or networks of your proxies, separated by commas. Only their `X-Forwarded-For`
    is believed. Without it, only loopback is trusted."""
    oidc_issuer: Issuer | None = None
    """The address of an OpenID Connect provider through which people sign in. It needs the `oidc`
    extra."""
    oidc_client_id: str | None = None
    """The id under which Briefrun is registered with that provider."""
    oidc_client_secret: str | None = Field(default=None, repr=False)
    """The secret of that registration, unless it is a public client."""
    oidc_viewers: Members | None = None
    """Who gets the role viewer: any of `ann@example.com`, `@example.com` and `group:NAME`,
    separated by commas."""
    oidc_approvers: Members | None = None
    """Who gets the role approver, in the same form."""
    oidc_operators: Members | None = None
    """Who gets the role operator, in the same form."""
    oidc_authors: Members | None = None
    """Who gets the role author, in the same form."""
    oidc_groups_claim: str = "groups"
    """The claim that lists a person's groups. Dots lead into it, as in `realm_access.roles`."""
    oidc_scopes: str = "openid email profile"
    """The scopes to ask for. `groups` is added if a role names a group and the provider has it."""
    user: Annotated[str, AfterValidator(check_person)] | None = None
    """The name under which the command line, the MCP server and Python act, in the audit log and
    for approvals. Without it, that is the user of the operating system."""
    log_format: Annotated[Literal["text", "json"], BeforeValidator(str.lower)] = "text"
    """The format of the logs: `text` or `json`."""
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"
    """The lowest level that is logged: `debug`, `info`, `warning` or `error`."""
    tracing: bool = False
    """Set it to `on` to send OpenTelemetry spans."""

    lease: Annotated[Duration, Field(ge=2)] = 15
    """How long a frozen or cut-off worker keeps its steps before other workers take them over. It
    must be at least 2 seconds."""
    crash_budget: PositiveInt = 5
    """A step fails once this many of its attempts have died with their process."""
    max_stuck_threads: PositiveInt = 200
    """A worker process is replaced once this many of its threads are stuck in calls that timed out
    or were cancelled."""
    max_suspects: PositiveInt = 8
    """How many suspect steps a worker process runs at a time. A step is suspect after it has timed
    out or has lost its worker twice, and then runs in a child process."""
    archive_after: Duration = 5
    """How long a run stays in Redis after it ends. The database has it within 2 seconds."""
    keep_events: Annotated[float, BeforeValidator(parse_age)] = 7 * 86400
    """How long an event is kept for steps that begin to wait for it later, and its id is known.
    The deliveries of triggers are kept as long, unless they failed. Give the unit, as in `7d`."""
    retention: Annotated[float, BeforeValidator(parse_age)] | None = None
    """How long an ended run stays in the database before workers delete it. Give the unit, as in
    `30d`. Without it, runs are kept for ever."""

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
