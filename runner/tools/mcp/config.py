"""Reading a file of MCP servers, as editors, coding assistants and desktop apps write it."""

import io
import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import json5
from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from runner.common.errors import InputError
from runner.common.settings import Duration
from runner.common.text import decode_text
from runner.common.wording import quoted, spell_place
from runner.tools.mcp.variables import Variables

_SYNONYMS = {
    "serverUrl": "url",
    "httpUrl": "url",
    "excludeTools": "disabledTools",
    "includeTools": "enabledTools",
    "tools": "enabledTools",
}
_TYPES = {"local": "stdio"} | dict.fromkeys(
    ("remote", "streamable-http", "streamable_http", "streamableHttp"), "http"
)


class ServerConfig(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True)

    type: Literal["stdio", "http", "sse"] | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    env_file: Path | None = Field(default=None, alias="envFile")
    cwd: Path = Path()
    url: str | None = None
    headers: dict[str, str] = {}
    start_timeout: Annotated[Duration, Field(gt=0, alias="startTimeout")] = 60
    enabled_tools: list[str] = Field(default=["*"], alias="enabledTools")
    disabled_tools: list[str] = Field(default=[], alias="disabledTools")

    def offers(self, tool: str) -> bool:
        names = {tool, "*"}
        return names.isdisjoint(self.disabled_tools) and not names.isdisjoint(self.enabled_tools)

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('needs either "command" or "url"')
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError('"url" must begin with http:// or https://')
        return self


def read_servers(path: Path) -> dict[str, ServerConfig]:
    """The servers that are not disabled. An empty file has none."""
    document = _read_document(path)
    entries = document.get("mcpServers", document.get("servers"))
    if not (isinstance(entries, dict) and all(isinstance(one, dict) for one in entries.values())):
        raise InputError(f'{path}: expected {{"mcpServers": {{"NAME": {{"command": …}}}}}}')
    variables, servers = Variables(path, document.get("inputs")), {}
    for name, entry in entries.items():
        if not entry.get("disabled") and entry.get("enabled", True):
            try:
                servers[name] = _server(entry, variables)
            except InputError as error:
                raise InputError(f"{path}: server {quoted(name)}: {error}") from None
    return servers


def _read_document(path: Path) -> dict[str, Any]:
    try:
        text = decode_text(path.read_bytes(), str(path))
        document = _parse(text) if text.strip() else {"mcpServers": {}}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check BRIEFRUN_MCP_SERVERS.") from None
    except ValueError as error:
        line, _, cause = str(error).removeprefix("<string>:").partition(" ")
        raise InputError(f"{path}:{line}: not valid JSON: {cause}") from None
    return document if isinstance(document, dict) else {}


def _parse(text: str) -> Any:
    """JSON5 has the comments and trailing commas that editors allow, but is slow to read."""
    with suppress(ValueError):
        return json.loads(text)
    return json5.loads(text)


def _server(entry: dict[str, Any], variables: Variables) -> ServerConfig:
    if entry.get("sandboxEnabled"):
        raise InputError('Briefrun has no sandbox; remove "sandboxEnabled" to run it without one')
    try:
        config = ServerConfig.model_validate(variables.expand(_known_keys(entry)))
    except ValidationError as error:
        fault = error.errors()[0]
        parts = [spell_place(fault["loc"]), fault["msg"].removeprefix("Value error, ")]
        raise InputError(": ".join(filter(None, parts))) from None
    cwd, env = variables.project / config.cwd.expanduser(), config.env
    if config.env_file:
        env = _read_env_file(variables.project / config.env_file.expanduser()) | env
    return config.model_copy(update={"cwd": cwd, "env": env})


def _known_keys(entry: dict[str, Any]) -> dict[str, Any]:
    """Keep the keys that Briefrun reads, under its names for them. Other programs add more."""
    known = {field.alias or name for name, field in ServerConfig.model_fields.items()}
    ours: dict[str, Any] = {}
    for written, value in entry.items():
        if (key := _SYNONYMS.get(written, written)) in ours:
            raise InputError(f"{quoted(written)} says the same as another of its keys; keep one")
        if key in known:
            ours[key] = value
    if isinstance(kind := ours.get("type"), str):
        ours["type"] = _TYPES.get(kind, kind)
    if isinstance(env := ours.get("env"), dict):
        ours["env"] = {name: value for name, value in env.items() if value is not None}
    return ours


def _read_env_file(path: Path) -> dict[str, str]:
    try:
        text = decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"envFile: {path}: {error.strerror}") from None
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}
