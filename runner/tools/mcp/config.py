"""Reading an `mcpServers` file, as coding assistants and desktop apps write it."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from dotenv import dotenv_values
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from runner.errors import InputError
from runner.settings import Duration
from runner.workflow import decode_text
from runner.workflow.wording import quoted, spell_place

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class ServerConfig(BaseModel):
    """Other programs keep keys of their own here, so unknown ones are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: Path = Path()
    url: str | None = Field(default=None, validation_alias=AliasChoices("url", "serverUrl"))
    headers: dict[str, str] = {}
    start_timeout: Annotated[Duration, Field(gt=0, alias="startTimeout")] = 60

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('needs either "command" or "url"')
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError('"url" must begin with http:// or https://')
        return self


def read_servers(path: Path) -> dict[str, ServerConfig]:
    """The servers that are not disabled. An empty file has none."""
    try:
        text = decode_text(path.read_bytes(), str(path))
        document = json.loads(text) if text.strip() else {"mcpServers": {}}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check BRIEFRUN_MCP_SERVERS.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    servers = document.get("mcpServers") if isinstance(document, dict) else None
    if not (isinstance(servers, dict) and all(isinstance(one, dict) for one in servers.values())):
        raise InputError(f'{path}: expected {{"mcpServers": {{"NAME": {{"command": …}}}}}}')
    variables = {**dotenv_values(".env", encoding="utf-8-sig"), **os.environ}
    return {
        name: _server(entry, variables, path, name)
        for name, entry in servers.items()
        if not entry.get("disabled")
    }


def _server(
    entry: dict[str, Any], variables: dict[str, str | None], path: Path, name: str
) -> ServerConfig:
    where = f"{path}: server {quoted(name)}"

    def value_of(use: re.Match[str]) -> str:
        if (value := variables.get(use[1]) or use[2]) is None:
            raise InputError(f"{where}: {use[1]} is not set, in the environment or in .env")
        return value

    def expand(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expand(part) for key, part in value.items()}
        if isinstance(value, list):
            return [expand(part) for part in value]
        return _VARIABLE.sub(value_of, value) if isinstance(value, str) else value

    try:
        config = ServerConfig.model_validate(expand(entry))
    except ValidationError as error:
        fault = error.errors()[0]
        parts = [where, spell_place(fault["loc"]), fault["msg"].removeprefix("Value error, ")]
        raise InputError(": ".join(filter(None, parts))) from None
    return config.model_copy(update={"cwd": path.absolute().parent / config.cwd.expanduser()})
