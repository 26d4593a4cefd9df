"""Files of MCP servers are read as the programs that wrote them mean them."""

import json
from pathlib import Path

import pytest

from runner.common.errors import InputError
from runner.tools.mcp.config import read_servers

VS_CODE = """{
  // Made by the editor.
  "inputs": [{"id": "api-key", "password": true}, {"id": "region", "default": "eu"}],
  "servers": {
    "shop": {
      "type": "stdio",
      "command": "${userHome}/bin/shop", /* Built by hand. */
      "args": ["${workspaceFolder}${/}data", "${input:region}", "http://a//b", "$HOME"],
      "env": {"KEY": "${input:api-key}", "PORT": 80, "UNSET": null, "MODE": "live"},
      "envFile": "${workspaceFolder}/shop.env",
      "dev": {"watch": "${command:pickFiles}"},
    },
  },
}"""


def read(content, name="mcp.json"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return read_servers(Path(name))


def server(name="mcp.json", **entry):
    return read({"mcpServers": {"shop": entry}}, name).get("shop")


def test_vs_codes_file_is_read_with_its_comments_and_variables(empty_site):
    empty_site.set(secret_api_key="k3y")
    empty_site.write("shop.env", "MODE=test\nPASSWORD='a${b}'\n")
    shop, folder = read(VS_CODE, ".vscode/mcp.json")["shop"], empty_site.folder
    assert (shop.command, shop.cwd) == (f"{Path.home()}/bin/shop", folder)
    assert shop.args == [f"{folder}/data", "eu", "http://a//b", "$HOME"]
    assert shop.env == {"KEY": "k3y", "PORT": "80", "MODE": "live", "PASSWORD": "a${b}"}


def test_other_programs_words_are_understood(empty_site):
    empty_site.write(".env", "TOKEN=t0ken")
    assert server(httpUrl="http://127.0.0.1/mcp").url == "http://127.0.0.1/mcp"
    assert server(type="local", command="shop").type == "stdio"
    assert server(command="shop", enabled=False) is None
    assert server(".gemini/settings.json", command="a", env={"T": "$TOKEN"}).env == {"T": "t0ken"}


@pytest.mark.parametrize(
    ("keys", "offered"),
    [
        ({}, ["add", "drop"]),
        ({"disabledTools": ["drop"]}, ["add"]),
        ({"includeTools": ["add", "drop"], "excludeTools": ["add"]}, ["drop"]),
        ({"tools": ["*"]}, ["add", "drop"]),
        ({"tools": []}, []),
    ],
)
def test_a_file_chooses_among_a_servers_tools(empty_site, keys, offered):
    assert list(filter(server(command="shop", **keys).offers, ["add", "drop"])) == offered


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"args": ["${input:api-key}"]}, "BRIEFRUN_SECRET_API_KEY is not set"),
        ({"args": ["${command:pickFile}"]}, "only an editor knows"),
        ({"envFile": "absent.env"}, "envFile: .*absent.env: No such file"),
        ({"sandboxEnabled": True}, "Briefrun has no sandbox"),
        ({"disabledTools": ["a"], "excludeTools": ["b"]}, '"excludeTools" says the same'),
    ],
)
def test_what_cannot_be_honoured_is_refused(empty_site, keys, message):
    with pytest.raises(InputError, match=f'mcp.json: server "shop": {message}'):
        server(command="shop", **keys)


def test_a_broken_file_is_refused_at_its_line(empty_site):
    with pytest.raises(InputError, match=r"mcp\.json:3: not valid JSON"):
        read('{\n// Servers.\n"servers": oops}')
