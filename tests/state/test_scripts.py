"""Joining each Lua script with the shared functions."""

import os
import re
import shutil
import subprocess
from importlib.resources import files

import pytest

from runner.state.scripts import script

LUA = files("runner.state") / "lua"
NAMES = sorted(one.name.removesuffix(".lua") for one in LUA.iterdir() if one.is_file())


def declared(code):
    found = re.findall(r"^local (?:function )?(\w+(?:, \w+)*)", code, re.MULTILINE)
    return {name for names in found for name in names.split(", ")}


SHARED = {name for one in (LUA / "shared").iterdir() for name in declared(one.read_text())}


@pytest.mark.parametrize("name", NAMES)
def test_a_script_compiles_and_has_each_shared_function_before_its_first_call(stores, name):
    source, sha = script(name)
    assert stores.server.redis.script_load(source) == sha
    assert not declared((LUA / f"{name}.lua").read_text()) & SHARED, "it would hide a shared one"
    code = re.sub("--.*", "", source)
    for function in SHARED - {"end_run_if_idle"}:
        if first := re.search(rf"(function )?(?<![\w.]){function}\(", code):
            assert first[1], function
    assert ("end_run_if_idle(" in code) == ("function end_run_if_idle(" in code)


def test_a_script_is_spared_what_it_does_not_use():
    assert "function end_run(" not in script("heartbeat").source
    commit = script("commit").source
    assert commit.index("if answers[#request.commits]") < commit.index("function end_run(")


def test_luacheck_finds_nothing_in_the_linked_scripts(tmp_path):
    if not shutil.which("luacheck"):
        (pytest.fail if os.environ.get("TEST_REQUIRE_SERVERS") else pytest.skip)("no luacheck")
    for name in NAMES:
        (tmp_path / f"{name}.lua").write_text(script(name).source)
    # Linking gives every script all the shared values, and puts functions after its variables.
    ignored = [*(f"2.1/{name}" for name in SHARED), "43."]
    options = ["--std", "lua51", "--no-max-line-length", "--codes", "--quiet", "--no-color"]
    provided = ["--read-globals", "redis", "cjson", "ARGV"]
    command = ["luacheck", tmp_path, *options, *provided, "--ignore", *ignored]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
